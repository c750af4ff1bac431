/* A Stata, SPSS or SAS file as it is stored, before its labels are applied. */
#ifndef WK_READ_STATISTICAL_H
#define WK_READ_STATISTICAL_H

#include "read/reader.h"

typedef struct wk_stored_variable {
    _Alignas(64) wk_buffer values; /* doubles, or the int32_t codes of `texts`; threads fill neighbouring variables */
    wk_intern texts;
    const char *name, *label_set;
    size_t share; /* which task reads it */
    bool wanted, as_text, is_text, is_date, has_missing_codes;
} wk_stored_variable;

typedef struct wk_label {
    const char *set, *text, *text_key; /* the last is NULL for a number */
    double key;
    bool used;
} wk_label;

typedef struct wk_stored_file {
    wk_reader *reader;
    const char *name;
    wk_stored_variable *variables;
    wk_label *labels;
    size_t variable_count, label_count, rows;
} wk_stored_file;

/* labels.c: makes the variables the table's columns. A column of numbers points into its variable's `values`. */
wilks_status wk_apply_labels(wk_stored_file *file, wilks_error *error);

#endif
