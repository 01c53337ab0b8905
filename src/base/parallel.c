#include "src/base/parallel.h"

#include "src/base/checked.h"
#include "src/os/thread.h"

int default_threads(void)
{
    return (int)min_int(available_cores(), MAX_THREADS);
}

#if defined(__x86_64__)
#include <cpuid.h>

/* Clang's __builtin_cpu_supports does not know it. */
static bool has_f16c(void)
{
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx & bit_F16C;
}
#endif

CpuLevel detect_cpu(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c())
        return __builtin_cpu_supports("avx512f") ? CPU_AVX512 : CPU_AVX2;
#elif defined(__aarch64__)
    return CPU_NEON;
#endif
    return CPU_BASELINE;
}

typedef struct Share {
    RangeBody *body;
    void *data;
    int64_t from, to;
    int worker;
    Thread thread;
} Share;

static void run_share(void *data)
{
    const Share *share = data;
    share->body(share->data, share->from, share->to, share->worker);
}

void parallel_for(const Env *env, int64_t count, int64_t grain, RangeBody *body, void *data)
{
    grain = max_int(grain, 1);
    int workers = (int)min_int(min_int(env->threads, MAX_THREADS), count / grain);
    if (workers <= 1) {
        if (count > 0)
            body(data, 0, count, 0);
        return;
    }
    Share shares[MAX_THREADS];
    int64_t each = ceil_div(ceil_div(count, grain), workers) * grain;
    workers = (int)ceil_div(count, each);
    for (int i = 0; i < workers; i++) {
        shares[i] =
            (Share){.body = body, .data = data, .from = i * each, .to = min_int((i + 1) * each, count), .worker = i};
        if (i > 0)
            thread_start(&shares[i].thread, run_share, &shares[i]);
    }
    for (int i = 0; i < workers; i++) {
        if (shares[i].thread.running)
            thread_join(&shares[i].thread);
        else
            run_share(&shares[i]);
    }
}
