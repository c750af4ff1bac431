/* Splitting follows Langdale and Lemire (2019): bytes become bit masks, and a prefix XOR of the quotes masks what
 * lies within them. Text that breaks the rules of quoting is settled one quote at a time. */
#include "read/scan.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

static inline uint64_t matches(const char *at, char wanted) {
    uint64_t mask = 0;
#if defined __AVX2__
#pragma GCC unroll 2
    for (int i = 0; i < 64; i += 32) {
        const __m256i same = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(at + i)), _mm256_set1_epi8(wanted));
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(same) << i;
    }
#elif defined __SSE2__
#pragma GCC unroll 4
    for (int i = 0; i < 64; i += 16) {
        const __m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(at + i)), _mm_set1_epi8(wanted));
        mask |= (uint64_t)_mm_movemask_epi8(same) << i;
    }
#else
    for (int i = 0; i < 64; i++) mask |= (uint64_t)(at[i] == wanted) << i;
#endif
    return mask;
}

static inline uint64_t prefix_xor(uint64_t bits) {
#pragma GCC unroll 6
    for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
}

static inline uint64_t blanks_in(const char *at) { return matches(at, ' ') | matches(at, '\t'); }

/* The first blank of each run that follows a cell. */
static uint64_t gaps_in(const char *at, size_t least) {
    const uint64_t before = blanks_in(at - 1) | matches(at - 1, '\n') | matches(at - 1, '\r');
    return blanks_in(at) & ~before & (least > 1 ? blanks_in(at + 1) | matches(at, '\t') : UINT64_MAX);
}

/* Whether only blanks lie between a place and the edge of its cell, going by `step`. */
static bool at_edge(const char *text, ptrdiff_t size, ptrdiff_t at, ptrdiff_t step, wk_separator separator) {
    for (at += step; at >= 0 && at < size; at += step) {
        if (wk_is_line_end(text[at]) || (separator.blanks ? wk_is_blank(text[at]) : text[at] == separator.character))
            return true;
        if (!wk_is_blank(text[at])) return false;
    }
    return true;
}

/* Where the quoted text that reaches `at` began. */
static size_t opening_quote(const char *text, size_t at) {
    for (;; at--) {
        while (at && text[--at] != '"') continue;
        if (!at || text[at - 1] != '"') return at;
    }
}

typedef struct quoting {
    uint64_t inside;      /* all ones within quotes */
    uint64_t just_closed; /* 1 when the last byte closed a quote */
} quoting;

/* Drops the quotes that are ordinary characters, as in 5" pipe. */
static uint64_t true_quotes(const char *text, size_t size, size_t base, wk_separator separator, uint64_t quotes,
                            quoting state, wk_scan *out) {
    bool inside = state.inside;
    for (uint64_t left = quotes; left; left &= left - 1) {
        const uint64_t bit = left & -left;
        const size_t at = base + (size_t)__builtin_ctzll(left);
        if (inside && text[at + 1] != '"' && !at_edge(text, (ptrdiff_t)size, (ptrdiff_t)at, 1, separator)) {
            size_t from = at; /* back to the line's start, or to a quote on it that starts a cell */
            while (from && !wk_is_line_end(text[--from]) &&
                   (text[from] != '"' || !at_edge(text, (ptrdiff_t)size, (ptrdiff_t)from, -1, separator)))
                continue;
            if (wk_is_line_end(text[from]) && !out->bad_quote) out->bad_quote = opening_quote(text, at) + 1;
        }
        const bool doubled = bit & (quotes << 1 | state.just_closed);
        if (inside || doubled || at_edge(text, (ptrdiff_t)size, (ptrdiff_t)at, -1, separator))
            inside = !inside;
        else
            quotes ^= bit;
    }
    return quotes;
}

static void mark(const char *text, size_t size, wk_separator separator, wk_marks *marks, wk_scan *out) {
    *out = (wk_scan){0};
    size_t cells = 0, records = 0, lines = 0;
    quoting state = {0};
    uint64_t after_end = 1, after_return = 0;
    for (size_t base = 0; base < size; base += 64) {
        const char *at = text + base;
        const uint64_t used = size - base < 64 ? ((uint64_t)1 << (size - base)) - 1 : UINT64_MAX;
        const uint64_t returns = matches(at, '\r'), feeds = matches(at, '\n');
        uint64_t breaks = (returns | feeds) & used, quotes = matches(at, '"') & used;
        uint64_t ends =
            breaks | (used & (separator.blanks ? gaps_in(at, separator.blanks) : matches(at, separator.character)));
        lines += (size_t)__builtin_popcountll(breaks & ~(feeds & (returns << 1 | after_return)));
        if (quotes | state.inside) {
            uint64_t inside = prefix_xor(quotes) ^ state.inside;
            const uint64_t next_fits = at[64] == separator.character || at[64] == '"' || wk_is_line_end(at[64]);
            const uint64_t may_open = (ends | quotes) << 1 | after_end | state.just_closed;
            const uint64_t may_close = (ends | quotes) >> 1 | next_fits << 63;
            if (quotes & ((inside & ~may_open) | (~inside & ~may_close))) {
                quotes = true_quotes(text, size, base, separator, quotes, state, out);
                inside = prefix_xor(quotes) ^ state.inside;
            }
            ends &= ~inside, breaks &= ~inside;
            state = (quoting){-(inside >> 63), (quotes & ~inside) >> 63};
        } else {
            state.just_closed = 0;
        }
        after_end = ends >> 63, after_return = returns >> 63;
        *marks++ = (wk_marks){ends, breaks};
        cells += (size_t)__builtin_popcountll(ends), records += (size_t)__builtin_popcountll(breaks);
    }
    out->cells = cells, out->records = records, out->lines = lines;
    if (state.inside) out->open_quote = opening_quote(text, size) + 1;
}

static inline int32_t lowest_bit(uint64_t bits) {
#ifdef __BMI__
    return (int32_t)_tzcnt_u64(bits);
#else
    return __builtin_ctzll(bits | (uint64_t)1 << 63);
#endif
}

static size_t index_cells(const wk_marks *marks, size_t size, int32_t *ends, uint32_t *record_ends) {
    size_t cells = 0, records = 0;
    *ends++ = -1;
    for (int32_t base = 0; (size_t)base < size; base += 64, marks++) {
        uint64_t bits = marks->cell_ends;
        for (uint64_t left = marks->record_ends; left; left &= left - 1)
            record_ends[records++] = (uint32_t)cells + (uint32_t)__builtin_popcountll(bits & (left ^ (left - 1)));
        int32_t *to = ends + cells;
        cells += (size_t)__builtin_popcountll(bits);
        do { /* writing past the last one costs less than a mispredicted branch */
#pragma GCC unroll 8
            for (int i = 0; i < 8; i++, bits &= bits - 1) to[i] = base + lowest_bit(bits);
            to += 8;
        } while (bits);
    }
    return records;
}

#ifdef __AVX2__
static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                       1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static inline __m256i last_bytes(size_t count) {
    static const int64_t window[] = {0, 0, 0, 0, -1, -1, -1, -1};
    return _mm256_loadu_si256((const void *)((const char *)window + count));
}

/* A quotient of exact doubles is correctly rounded (Clinger 1990). For a longer numerator the remainder corrects it,
 * unless the answer is too near halfway between two doubles to tell. */
static inline bool divide_long(int64_t whole, double power, double *out) {
    const double high = (double)whole, low = (double)(whole - (int64_t)high), inverse = 1 / power;
    const double quotient = high * inverse, correction = (fma(-quotient, power, high) + low) * inverse;
    *out = fma(correction, 1 + 0x1p-40, quotient);
    return *out == fma(correction, 1 - 0x1p-40, quotient);
}

/* Digits with at most one decimal mark. Loads the 32 bytes that end the cell, and closes the gap that the mark leaves.
 */
static inline bool plain_decimal(const char *begin, const char *end, char decimal, double *out) {
    const uint64_t negative = *begin == '-';
    const size_t length = (size_t)(end - begin) - negative;
    if (length - 1 > 22) return false;
    const __m256i bytes = _mm256_loadu_si256((const void *)(end - 32));
    const uint32_t marks = (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(decimal)));
    const uint32_t own_marks = marks >> (32 - length);
    const size_t digits = length - (own_marks != 0), unmoved = length - _tzcnt_u32(own_marks << 1 | (own_marks == 0));
    const __m256i joined = _mm256_blendv_epi8(_mm256_loadu_si256((const void *)(end - 33)), bytes, last_bytes(unmoved));
    const __m256i ones = _mm256_and_si256(_mm256_sub_epi8(joined, _mm256_set1_epi8('0')), last_bytes(digits));
    if (_mm256_movemask_epi8(_mm256_adds_epu8(ones, _mm256_set1_epi8(127 - 9))) || !digits) return false;

    const __m256i hundreds = _mm256_maddubs_epi16(ones, _mm256_set1_epi16(10 | 1 << 8));
    const __m256i myriads = _mm256_madd_epi16(hundreds, _mm256_set1_epi32(100 | 1 << 16));
    const __m128i packed = _mm_packus_epi32(_mm256_castsi256_si128(myriads), _mm256_extracti128_si256(myriads, 1));
    const __m128i eights = _mm_madd_epi16(packed, _mm_set1_epi32(10000 | 1 << 16));
    const uint64_t last_two = (uint64_t)_mm_extract_epi64(eights, 1);
    const int64_t low = (int64_t)((last_two & UINT32_MAX) * 100000000 + (last_two >> 32));
    const double power = powers_of_ten[own_marks ? unmoved : 0];
    double size = (double)low / power;
    if (digits > 15) {
        const int64_t top = _mm_extract_epi32(eights, 1);
        if (top > 900 || !divide_long(top * 10000000000000000 + low, power, &size)) return false;
    }
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    bits |= negative << 63;
    memcpy(out, &bits, sizeof bits);
    return true;
}
#else
static inline bool plain_decimal(const char *begin, const char *end, char decimal, double *out) {
    return decimal == '.' && wk_parse_number(begin, end, out) == end;
}
#endif

static size_t numbers(const wk_cells *cells, size_t column, char decimal, size_t row, double *out) {
    const char *text = cells->text;
    const int32_t *ends = cells->ends + column;
    const uint32_t *firsts = cells->firsts;
    for (const size_t rows = cells->rows; row < rows; row++) {
        const char *begin = text + (ends[firsts[row]] + 1), *end = text + ends[firsts[row] + 1];
        if (__builtin_expect(*begin <= '"' || begin >= end, 0)) {
            while (begin < end && *begin == ' ') begin++;
            if (end - begin > 1 && *begin == '"' && end[-1] == '"') begin++, end--;
            if (begin >= end) {
                out[row] = NAN;
                continue;
            }
        }
        if (__builtin_expect(!plain_decimal(begin, end, decimal, &out[row]), 0)) break;
    }
    return row;
}

const struct wk_scan_kernels WK_KERNELS_HERE(wk_scan_kernels) = {mark, index_cells, numbers};
