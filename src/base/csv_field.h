/* Writing one field of a CSV file. The caller adds the commas and line ends. */
#ifndef WK_BASE_CSV_FIELD_H
#define WK_BASE_CSV_FIELD_H

#include "base/buffer.h"

/* Quoted when need be. Text that a spreadsheet would run as a formula gets an apostrophe in front. NULL is empty. */
void wk_csv_text(wk_buffer *out, const char *text);

/* With the fewest digits that give the value back. NaN is empty, and infinities are Inf and -Inf. */
void wk_csv_number(wk_buffer *out, double value);

/* The same, as wk_write_shortest() writes. */
char *wk_csv_write_number(char *to, double value);

#endif
