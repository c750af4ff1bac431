/* Names and numbers in text. */
#ifndef WK_BASE_TEXT_H
#define WK_BASE_TEXT_H

#include "base/error.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Parses a leading number, correctly rounded, whatever the locale. Returns where it ends: `begin` if there is none. */
const char *wk_parse_number(const char *begin, const char *end, double *out);

/* Whether two UTF-8 names differ at most in letter case and in how accents are composed. */
bool wk_same_ignoring_case(const char *a, const char *b);

/* The likeliest intended spelling of a name: offer each candidate, then append the hint to a message. */
typedef struct wk_suggestion {
    const char *typed, *best;
    size_t distance;
} wk_suggestion;
void wk_suggestion_offer(wk_suggestion *suggestion, const char *candidate);
bool wk_suggestion_append(const wk_suggestion *suggestion, wilks_error *error); /* false when nothing is near */

enum { WK_NUMERAL_ROOM = 32 };

/* A number as text that is always written with a decimal point, whatever the locale. */
typedef struct wk_numeral {
    char text[WK_NUMERAL_ROOM];
} wk_numeral;
wk_numeral wk_numeral_of(double value, int digits); /* as %.*g; 0 digits: the fewest that give `value` back */

/* Writes those fewest digits, unterminated, and returns their end. It may overwrite WK_NUMERAL_ROOM bytes. */
char *wk_write_shortest(char *to, double finite);

#ifdef __cplusplus
}
#endif

#endif
