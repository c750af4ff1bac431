/* The command compare. */
#include "base/arena.h"
#include "command/command.h"

static const wilks_option options[] = {
    {"saved", "SAVED", "two or more fits stored with --save", WILKS_OPTION_PATHS, WILKS_POSITIONAL | WILKS_REQUIRED, 0},
    {0},
};

static wilks_status run(const wilks_context *ctx, const wilks_call *call, const void *settings, wilks_result *out,
                        wilks_error *error) {
    (void)call;
    const wilks_texts *paths = settings;
    wk_arena arena = {0};
    wilks_fit **fits = wk_new(&arena, wilks_fit *, paths->count);
    if (!fits) return wk_out_of_memory(error);
    wilks_status status = WILKS_OK;
    for (size_t i = 0; !status && i < paths->count; i++) status = wilks_fit_load(ctx, paths->items[i], &fits[i], error);
    if (!status)
        status =
            wilks_fit_compare(ctx, (const wilks_fit *const *)fits, paths->items, paths->count, &out->report, error);
    for (size_t i = 0; i < paths->count; i++) wilks_fit_free(fits[i]);
    wk_arena_free(&arena);
    return status;
}

const wilks_command wk_compare_command = {
    .name = "compare",
    .summary = "compare saved fits by nested tests and information criteria",
    .description =
        "The fits must be to the same rows and response. Each is tested against the smallest one that contains "
        "it; fits that are not nested get AIC and BIC alone.",
    .examples = (const char *const[]){"wilks compare examples/cars_line.json examples/cars_curve.json", NULL},
    .groups = (const wilks_option_group[]){{"Fits", options, 0}, {0}},
    .size = sizeof(wilks_texts),
    .run = run,
};
