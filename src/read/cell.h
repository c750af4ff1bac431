/* What one cell of delimited text means. */
#ifndef WK_READ_CELL_H
#define WK_READ_CELL_H

#include "read/block.h"

#include <wilks/read.h>

/* How numbers are written. */
typedef struct wk_notation {
    char decimal, thousands; /* `thousands` is 0 for none, and a space for any kind of space */
    wilks_texts strip, missing;
} wk_notation;

typedef enum wk_reading { WK_READ_NUMBER, WK_READ_MISSING, WK_READ_GAP, WK_READ_TEXT } wk_reading;

/* Without the spaces and quotes around it. */
wk_span wk_cell_trim(wk_span cell);

/* Trimmed, with doubled quotes made single and line ends made LF. It lies in `buffer`; NULL when out of memory. */
const char *wk_cell_text(wk_span cell, wk_buffer *buffer);

bool wk_cell_is_listed(const wk_notation *notation, wk_span trimmed); /* among its spellings of missing */
wk_reading wk_cell_number(const wk_notation *notation, wk_span cell, double *out);

/* Fails unless the text can be a name or a level. */
wilks_status wk_cell_check(const char *file, const wk_block *block, wk_span cell, wilks_error *error);

#endif
