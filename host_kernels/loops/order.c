#include "host_kernels/loops/order.h"

#include "src/base/checked.h"

#include <math.h>
#include <string.h>

#define SIGN_BIT (UINT64_C(1) << 63)

static bool real_keys(ElementType type, const char *elements, int64_t stride, int64_t count, uint64_t *keys)
{
    enum { BLOCK = 256 };
    bool ordered = true;
    for (int64_t first = 0; first < count; first += BLOCK) {
        double reals[BLOCK];
        int64_t length = min_int(BLOCK, count - first);
        load_reals(type, elements + first * stride * element_width(type), stride, length, reals);
        for (int64_t i = 0; i < length; i++) {
            uint64_t bits;
            memcpy(&bits, &reals[i], sizeof bits);
            /* Negating the magnitude makes the two zeros one. */
            keys[first + i] = bits & SIGN_BIT ? SIGN_BIT - (bits ^ SIGN_BIT) : SIGN_BIT + bits;
            ordered &= !isnan(reals[i]);
        }
    }
    return ordered;
}

bool order_keys(ElementType type, const void *elements, int64_t stride, int64_t count, uint64_t *keys)
{
    if (is_real(type))
        return real_keys(type, elements, stride, count, keys);
    const uint64_t *bits = elements;
    if (element_width(type) != sizeof *bits) {
        load_ints(type, elements, stride, count, (int64_t *)keys);
        bits = keys;
        stride = 1;
    }
    uint64_t bias = is_signed(type) ? SIGN_BIT : 0;
    for (int64_t i = 0; i < count; i++)
        keys[i] = bits[i * stride] ^ bias;
    return true;
}

int64_t int_of_key(uint64_t key)
{
    return (int64_t)(key ^ SIGN_BIT);
}
