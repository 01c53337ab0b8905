/* Threads and CPU features. No thread outlives the call that started it, so a host may fork. */
#ifndef ONNXFOLD_BASE_PARALLEL_H
#define ONNXFOLD_BASE_PARALLEL_H

#include "src/base/env.h"

enum { MAX_THREADS = 64 };

/* One for each core that may be used. */
int default_threads(void);
CpuLevel detect_cpu(void);

/* Works on items [from, to). `worker` is below MAX_THREADS and `env->threads`, and picks a thread's own scratch. */
typedef void RangeBody(void *data, int64_t from, int64_t to, int worker);

/* Splits [0, count) among threads, at multiples of `grain`: the fewest items that are worth a thread.
 * What an item yields must not depend on the split. */
void parallel_for(const Env *env, int64_t count, int64_t grain, RangeBody *body, void *data);

#endif
