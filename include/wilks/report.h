/* A result, described once as keyed fields, tables, notes and plots. */
#ifndef WILKS_REPORT_H
#define WILKS_REPORT_H

#include <wilks/base.h>

typedef struct wilks_report wilks_report;

WILKS_API void wilks_report_free(wilks_report *report);

/* Looks a value up by its JSON path: "deviance", "coefficients.2.std_error", "groups.0.n".
 * NaN or NULL when it is absent, undefined or of another type. True is 1 and false 0. */
WILKS_API double wilks_report_number(const wilks_report *report, const char *path);
WILKS_API const char *wilks_report_text(const wilks_report *report, const char *path);

/* The length of the list or table at `path`; 0 when absent. */
WILKS_API size_t wilks_report_length(const wilks_report *report, const char *path);

#endif
