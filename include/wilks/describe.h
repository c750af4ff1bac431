/* Sample moments, order statistics and correlations of a table's columns. */
#ifndef WILKS_DESCRIBE_H
#define WILKS_DESCRIBE_H

#include <wilks/report.h>
#include <wilks/table.h>

typedef struct wilks_describe_options {
    wilks_texts columns;     /* none: all of them */
    const char *by;          /* a column: the report then has `groups`, one description for each of its values */
    wilks_numbers quantiles; /* probabilities, besides the quartiles; interpolated as R does by default (type 7) */
    wilks_numbers order;     /* ranks of order statistics: 1 is the smallest, and -1 the largest */
    size_t moments;          /* also give the raw and central moments up to this order, at most 20 */
    bool correlations;       /* even of more than 8 columns; each pair uses the rows that have both */
    double level;            /* of the mean's t interval; 0: 0.95 */
    bool plots;
} wilks_describe_options;

/* Missing values are counted and left out, column by column. The caller frees `*out` with wilks_report_free(). */
WILKS_API wilks_status wilks_describe(const wilks_context *ctx, const wilks_table *table,
                                      const wilks_describe_options *options, wilks_report **out, wilks_error *error);

#endif
