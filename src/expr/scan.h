/* The parser's smallest pieces: spaces and names. */
#ifndef WK_EXPR_SCAN_H
#define WK_EXPR_SCAN_H

#include <stdbool.h>
#include <stddef.h>

static inline bool wk_is_digit(char c) { return c >= '0' && c <= '9'; }

/* Each is a number of bytes at the start of `text`, and 0 when it does not start with one. */
size_t wk_scan_spaces(const char *text);
size_t wk_scan_name(const char *text);

/* The same for the name `known`, whatever the spaces around its punctuation. */
size_t wk_scan_known(const char *text, const char *known);

#endif
