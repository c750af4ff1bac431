/* Philox4x64-10 on four blocks at a time. Vectors multiply only 32 bits by 32, so each product takes four. */
#include "numeric/random.h"

#ifdef __AVX2__
#include <immintrin.h>

typedef uint64_t lanes __attribute__((vector_size(32)));

#define INLINE static inline __attribute__((always_inline))

INLINE lanes times(lanes x, uint64_t factor) {
    return (lanes)_mm256_mul_epu32((__m256i)x, _mm256_set1_epi64x((int64_t)factor));
}

/* The low half of `low` under the low half of `high`. */
INLINE lanes joined(lanes high, lanes low) {
    return (lanes)_mm256_blend_epi32((__m256i)low, (__m256i)(high << 32), 0xAA);
}

INLINE lanes multiply(lanes x, uint64_t factor, lanes *high) {
    const lanes top = x >> 32, least = times(x, factor);
    const lanes one = times(top, factor) + (least >> 32), other = times(x, factor >> 32) + (one & UINT32_MAX);
    *high = times(top, factor >> 32) + (one >> 32) + (other >> 32);
    return joined(other, least);
}

/* Word k of four blocks. */
typedef struct blocks {
    lanes word[4];
} blocks;

INLINE blocks mixed(blocks b, uint64_t key0, uint64_t key1) {
    lanes high0, high1;
    const lanes low0 = multiply(b.word[0], 0xD2E7470EE14C6C93, &high0),
                low1 = multiply(b.word[2], 0xCA5A826395121157, &high1);
    return (blocks){{high1 ^ (b.word[1] ^ key0), low1, high0 ^ (b.word[3] ^ key1), low0}};
}

INLINE void store(blocks b, uint64_t *words) {
    _Pragma("GCC unroll 2") for (size_t pair = 0; pair < 4; pair += 2) {
        const __m256i even = _mm256_unpacklo_epi64((__m256i)b.word[pair], (__m256i)b.word[pair + 1]);
        const __m256i odd = _mm256_unpackhi_epi64((__m256i)b.word[pair], (__m256i)b.word[pair + 1]);
        _mm256_storeu2_m128i((__m128i *)(words + 8 + pair), (__m128i *)(words + pair), even);
        _mm256_storeu2_m128i((__m128i *)(words + 12 + pair), (__m128i *)(words + 4 + pair), odd);
    }
}

/* Two sets go through the rounds together, so that neither waits on its own products. */
static void fill(const wk_random *random, uint64_t *words) {
    for (uint64_t *end = words + WK_RANDOM_WORDS, counter = random->counter; end > words; end -= 32, counter += 4) {
        blocks first = {{counter + (lanes){1, 1, 0, 0}, {0, 1, 0, 1}}},
               second = {{counter + (lanes){3, 3, 2, 2}, {0, 1, 0, 1}}};
        _Pragma("GCC unroll 10") for (uint64_t round = 0; round < 10; round++) {
            const uint64_t key0 = random->seed + round * 0x9E3779B97F4A7C15,
                           key1 = random->replicate + round * 0xBB67AE8584CAA73B;
            first = mixed(first, key0, key1);
            second = mixed(second, key0, key1);
        }
        store(first, end - 16);
        store(second, end - 32);
    }
}
#else
static void fill(const wk_random *random, uint64_t *words) { wk_philox_fill(random, WK_RANDOM_WORDS / 8, words); }
#endif

const struct wk_random_kernels WK_KERNELS_HERE(wk_random_kernels) = {fill};
