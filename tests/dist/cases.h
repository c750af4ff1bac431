/* Tables of command lines, each with one number that it must give. */
#ifndef TESTS_DIST_CASES_H
#define TESTS_DIST_CASES_H

#include "support/support.h"

typedef struct command_case {
    const char *why, *path;
    double want;
    const char *settings[20]; /* name, value, name, value, ... */
} command_case;

static inline size_t setting_count(const char *const *settings) {
    size_t count = 0;
    while (settings[2 * count]) count++;
    return count;
}

static inline void check_cases(const char *command, const command_case *cases, size_t count) {
    for (const command_case *c = cases; c < cases + count; c++) {
        wilks_report *report = run_command(NULL, command, c->settings, setting_count(c->settings));
        assert_close(c->why, wilks_report_number(report, c->path), c->want, 1e-10);
        wilks_report_free(report);
    }
}

typedef struct refusal_case {
    const char *message, *settings[20];
} refusal_case;

static inline void check_refusals(const char *command, const refusal_case *cases, size_t count) {
    for (const refusal_case *c = cases; c < cases + count; c++) {
        const wilks_error refusal = refuse_command(command, c->settings, setting_count(c->settings));
        assert_contains(refusal.message, c->message);
    }
}

#endif
