/* Output that has a row for each row of the data. */
#ifndef WK_COMMAND_ROWS_OUT_H
#define WK_COMMAND_ROWS_OUT_H

#include "base/report.h"
#include "command/command.h"
#include "table/table.h"

/* A table's loaded columns, followed by results. A result whose name a column has gets a dot in front. */
typedef struct wk_rows_out {
    const wilks_table *table;
    const char *const *names;
    double *const *results; /* a NULL one is left out */
    size_t count;
} wk_rows_out;

/* As CSV, to the call's sink. */
wilks_status wk_rows_stream(const wilks_context *ctx, const wilks_call *call, const wk_rows_out *rows, bool header,
                            wilks_error *error);

/* As a table of the report. */
wilks_status wk_rows_report(const wk_rows_out *rows, const char *key, const char *label, wilks_report *report,
                            wilks_error *error);

#endif
