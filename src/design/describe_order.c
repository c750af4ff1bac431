/* Order statistics by radix selection: histograms of the values' bits narrow the candidates until a few are left. */
#include "design/describe_column.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BUCKET_BITS = 12, MOST_HELD = 1 << 19, FEW = 24 };

/* Whole numbers in the order of the doubles, with NaN outside the infinities. */
static inline uint64_t key_of(double x) {
    uint64_t bits;
    x += 0.0; /* -0 becomes 0 */
    memcpy(&bits, &x, sizeof bits);
    return bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

static double value_of(uint64_t key) {
    const uint64_t bits = key >> 63 ? key ^ UINT64_C(1) << 63 : ~key;
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The `size` values whose keys run from `low` to `high`. */
typedef struct bucket {
    size_t size;
    uint64_t low, high;
} bucket;

typedef struct search {
    const wk_column *column; /* has the candidates, among others */
    size_t rows;
    bucket candidates;
    size_t below; /* values smaller than them all */
    const size_t *ranks;
    size_t count;
    double *out;
} search;

static wilks_status find(search s, wilks_error *error);

static int bit_length(uint64_t x) { return 64 - __builtin_clzll(x); }

static wilks_status narrow(search s, wilks_error *error) {
    const uint64_t low = s.candidates.low, span = s.candidates.high - low;
    const int bits = (int)wk_min(MOST_BUCKET_BITS, bit_length(s.candidates.size));
    const int shift = (int)wk_max(bit_length(span), bits) - bits;
    bucket *buckets = calloc((size_t)1 << bits, sizeof *buckets);
    if (!buckets) return wk_out_of_memory(error);
    for (size_t b = 0; b < (size_t)1 << bits; b++) buckets[b].low = UINT64_MAX;
    wk_chunks in;
    for (wk_chunks_start(&in, s.column, s.rows); wk_chunks_next(&in, error);)
        for (size_t i = 0; i < in.count; i++) {
            const uint64_t key = key_of(in.values[i]);
            if (key - low > span) continue;
            bucket *b = &buckets[(key - low) >> shift];
            *b = (bucket){b->size + 1, key < b->low ? key : b->low, key > b->high ? key : b->high};
        }
    wilks_status status = in.status;
    for (size_t b = 0, below = s.below, k = 0; !status && k < s.count; below += buckets[b++].size) {
        search part = {s.column, s.rows, buckets[b], below, s.ranks + k, 0, s.out + k};
        for (; k < s.count && s.ranks[k] < below + buckets[b].size; k++) part.count++;
        if (part.count) status = find(part, error);
    }
    free(buckets);
    return status;
}

/* `held` has one place to spare. */
static wilks_status gather(search s, double *held, wilks_error *error) {
    wk_chunks in;
    size_t found = 0;
    for (wk_chunks_start(&in, s.column, s.rows); wk_chunks_next(&in, error);)
        for (size_t i = 0; i < in.count; i++) {
            held[found] = in.values[i];
            found += key_of(in.values[i]) - s.candidates.low <= s.candidates.high - s.candidates.low;
        }
    return in.status;
}

static int compare_values(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static wilks_status find(search s, wilks_error *error) {
    const size_t size = s.candidates.size;
    if (s.candidates.low == s.candidates.high) {
        for (size_t k = 0; k < s.count; k++) s.out[k] = value_of(s.candidates.low);
        return WILKS_OK;
    }
    if (size > MOST_HELD || (size > FEW && size == s.rows)) return narrow(s, error);
    double *held = calloc(size + 1, sizeof *held);
    if (!held) return wk_out_of_memory(error);
    wilks_status status = gather(s, held, error);
    if (size <= FEW) {
        qsort(held, size, sizeof *held, compare_values);
        for (size_t k = 0; k < s.count; k++) s.out[k] = held[s.ranks[k] - s.below];
    } else if (!status) {
        const wk_column in_memory = {.type = WK_COLUMN_NUMBER, .data = held};
        s.column = &in_memory, s.rows = size;
        status = narrow(s, error);
    }
    free(held);
    return status;
}

wilks_status wk_column_order_statistics(const wk_column_summary *of, const size_t *ranks, size_t count, double *out,
                                        wilks_error *error) {
    const bucket all = {of->n, key_of(of->min), key_of(of->max)};
    return count ? find((search){of->column, of->rows, all, 0, ranks, count, out}, error) : WILKS_OK;
}
