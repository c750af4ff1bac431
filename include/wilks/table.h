/* Named columns of equal length: the data of every model. */
#ifndef WILKS_TABLE_H
#define WILKS_TABLE_H

#include <wilks/base.h>

/* Counted by reference: a fit keeps its table alive, but not arrays that the table only borrows. */
typedef struct wilks_table wilks_table;

WILKS_API wilks_status wilks_table_new(size_t rows, wilks_table **out, wilks_error *error);
WILKS_API void wilks_table_free(wilks_table *table);

/* Borrows `values`, without a copy: they must outlive the table and its fits. NaN is missing. */
WILKS_API wilks_status wilks_table_add_numbers(wilks_table *table, const char *name, const double *values,
                                               wilks_error *error);

/* Borrows `codes`, which index `levels`; -1 is missing. The levels are copied, and the first is the baseline. */
WILKS_API wilks_status wilks_table_add_factor(wilks_table *table, const char *name, const int32_t *codes,
                                              wilks_texts levels, wilks_error *error);

/* Makes a factor with levels in byte order. NULL is missing. Nothing is borrowed. */
WILKS_API wilks_status wilks_table_add_text(wilks_table *table, const char *name, const char *const *values,
                                            wilks_error *error);

WILKS_API size_t wilks_table_rows(const wilks_table *table);

#endif
