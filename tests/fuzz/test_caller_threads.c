/* Several of the caller's threads read and fit at once, sharing a context. `make tsan` runs this under ThreadSanitizer.
 */
#include "base/buffer.h"
#include "support/support.h"

#include <pthread.h>
#include <stdlib.h>
#include <wilks/render.h>

enum { CALLERS = 3, ROWS = 30000 };

static const struct {
    const char *command;
    wilks_setting settings[4];
} jobs[] = {
    {"lm", {{"formula", "y ~ x + g"}, {"vcov", "hc1"}, {"memory", "1M"}}},
    {"lm", {{"formula", "y ~ x"}, {"by", "g"}}},
    {"glm", {{"formula", "k ~ x + g"}, {"family", "binomial"}, {"test", "x = 0"}}},
    {"nls", {{"formula", "y ~ a*exp(b*x)"}, {"start", "a=1,b=0.1"}}},
    {"fit", {{"model", "y ~ gamma"}, {"ci", "profile"}}},
};

typedef struct caller {
    const wilks_context *ctx;
    const char *path;
    size_t first_job;
    char *results[COUNT(jobs)];
    wilks_error error;
} caller;

static void *run_jobs(void *argument) {
    caller *self = argument;
    for (size_t step = 0; step < COUNT(jobs); step++) {
        const size_t job = (self->first_job + step) % COUNT(jobs);
        wilks_setting settings[5] = {{"file", self->path}};
        wilks_call call = {.settings = settings, .setting_count = 1};
        for (const wilks_setting *next = jobs[job].settings; next->name; next++) settings[call.setting_count++] = *next;
        wilks_result result;
        if (wilks_command_run(self->ctx, wilks_command_find(jobs[job].command), &call, &result, &self->error)) break;
        wilks_report_render(result.report, &(wilks_render_options){.format = "json"}, &self->results[job],
                            &self->error);
        wilks_report_free(result.report);
        wilks_fit_free(result.fit);
    }
    return NULL;
}

static void callers_get_the_same_results(void **state) {
    (void)state;
    wk_buffer text = {0};
    wk_buffer_text(&text, "y,x,k,g\n");
    uint64_t seed = 3;
    for (size_t row = 0; row < ROWS; row++) {
        const double x = draw_normal(&seed), y = exp(0.2 * x + 0.3 * draw_normal(&seed));
        wk_buffer_format(&text, "%.17g,%.17g,%d,level %zu\n", y, x, draw_normal(&seed) < x, row % 5);
    }
    const char *path = temporary_csv(text.bytes);
    free(text.bytes);

    wilks_context *ctx;
    must(wilks_context_new(&(wilks_context_options){.threads = 3}, &ctx, &error));
    caller callers[CALLERS];
    pthread_t threads[CALLERS];
    for (size_t i = 0; i < CALLERS; i++) {
        callers[i] = (caller){.ctx = ctx, .path = path, .first_job = i / 2};
        assert_int_equal(pthread_create(&threads[i], NULL, run_jobs, &callers[i]), 0);
    }
    for (size_t i = 0; i < CALLERS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (size_t i = CALLERS; i--;) {
        assert_string_equal(callers[i].error.message, "");
        for (size_t job = 0; job < COUNT(jobs); job++) {
            assert_string_equal(callers[i].results[job], callers[0].results[job]);
            wilks_text_free(callers[i].results[job]);
        }
    }
    wilks_context_free(ctx);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(callers_get_the_same_results)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
