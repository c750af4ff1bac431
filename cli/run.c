/* Running one command and writing its result. */
#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <wilks/file.h>

/* Files are opened before the work, so that a bad path is found at once, and committed after it. */
typedef struct outputs {
    wilks_file *result, *page, *plots; /* the result goes to standard output when it has no file */
    int failure;                       /* standard output's errno */
} outputs;

static const char *format_of(const shared_options *shared) {
    static const char *const endings[][2] = {{".json", "json"}, {".csv", "csv"},   {".md", "markdown"},
                                             {".tex", "latex"}, {".html", "html"}, {".svg", "svg"}};
    if (shared->json) return "json";
    if (shared->format) return shared->format;
    const char *ending = shared->output ? strrchr(shared->output, '.') : NULL;
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (!strcasecmp(ending, endings[i][0])) return endings[i][1];
    return "text";
}

static wilks_status open_output(const arguments *given, const char *path, wilks_file **out, wilks_error *error) {
    if (!path) return WILKS_OK;
    struct stat target, other;
    const bool exists = !stat(path, &target) && S_ISREG(target.st_mode);
    for (size_t i = 0; exists && i < given->count; i++) {
        const char *value = given->settings[i].value;
        if (value && !stat(value, &other) && other.st_dev == target.st_dev && other.st_ino == target.st_ino)
            return fail(error, WILKS_ERR_ARGUMENT, "\"%s\" is in use by this command; write to another file", path);
    }
    return wilks_file_create(path, out, error);
}

static bool write_result(void *user, const char *bytes, size_t size) {
    outputs *to = user;
    if (was_interrupted()) return false;
    if (to->result) return wilks_file_write(to->result, bytes, size);
    clear_progress();
    if (fwrite(bytes, 1, size, stdout) < size || fflush(stdout)) to->failure = errno;
    return !to->failure;
}

static wilks_status render_to(wilks_sink *sink, void *user, const wilks_report *report,
                              const wilks_render_options *options, wilks_error *error) {
    char *text;
    const wilks_status status = wilks_report_render(report, options, &text, error);
    if (!status) sink(user, text, strlen(text)); /* `user` remembers a failure */
    wilks_text_free(text);
    return status;
}

static wilks_status write_report(const wilks_report *report, const shared_options *shared, const char *command_line,
                                 outputs *to, wilks_error *error) {
    wilks_render_options options = {.only = shared->only, .command = command_line, .digits = shared->digits};
    wilks_status status = WILKS_OK;
    options.format = "html";
    if (to->page) status = render_to(wilks_file_write, to->page, report, &options, error);
    options.format = "svg";
    if (to->plots && !status) status = render_to(wilks_file_write, to->plots, report, &options, error);
    options.format = format_of(shared);
    options.width = to->result ? 0 : output_width();
    options.color = !to->result && output_has_color();
    return status ? status : render_to(write_result, to, report, &options, error);
}

static bool lacks_estimate(const char *status) {
    return status && strcmp(status, "ok") != 0 && strcmp(status, "boundary") != 0;
}

static bool any_lacks_estimate(const wilks_report *report) {
    for (size_t i = 0, groups = wilks_report_length(report, "groups"); i < groups; i++) {
        char path[48];
        (void)snprintf(path, sizeof path, "groups.%zu.status", i);
        if (lacks_estimate(wilks_report_text(report, path))) return true;
    }
    return lacks_estimate(wilks_report_text(report, "status"));
}

static wilks_status commit(outputs *to, wilks_status status, wilks_error *error) {
    if (was_interrupted()) return WILKS_ERR_INTERRUPTED;
    if (to->failure == EPIPE)
        status = WILKS_OK; /* the reader, such as head, has all that it wants */
    else if (to->failure)
        return fail(error, WILKS_ERR_IO, "cannot write the result: %s", strerror(to->failure));
    /* When the sink stopped the command, the commit fails too, and gives the reason. */
    if (status && to->result && !wilks_file_write(to->result, "", 0)) return wilks_file_commit(to->result, error);
    if (!status && to->page) status = wilks_file_commit(to->page, error);
    if (!status && to->plots) status = wilks_file_commit(to->plots, error);
    if (!status && to->result) status = wilks_file_commit(to->result, error);
    return status;
}

wilks_status run_command(const wilks_command *command, const arguments *given, const char *command_line,
                         bool *no_estimate, wilks_error *error) {
    const shared_options *shared = &given->shared;
    if (shared->json && shared->format && strcmp(shared->format, "json") != 0)
        return fail(error, WILKS_ERR_ARGUMENT, "--json and --format %s disagree; keep one", shared->format);
    const char *format = format_of(shared);
    outputs to = {0};
    wilks_call call = {given->settings, given->count, .sink_user = &to};
    call.plots = shared->report || shared->plots || !strcmp(format, "html") || !strcmp(format, "svg");
    if (!call.plots && (!strcmp(format, "text") || !strcmp(format, "csv"))) call.sink = write_result;

    wilks_context *ctx = NULL;
    wilks_result result = {0};
    const wilks_context_options how = {shared->threads, shared->kernels, .monitor = show_progress};
    catch_signals();
    wilks_status status = wilks_context_new(&how, &ctx, error);
    if (!status) status = open_output(given, shared->output, &to.result, error);
    if (!status) status = open_output(given, shared->report, &to.page, error);
    if (!status) status = open_output(given, shared->plots, &to.plots, error);
    if (!status) status = wilks_command_run(ctx, command, &call, &result, error);
    clear_progress();
    if (result.report) {
        status = write_report(result.report, shared, command_line, &to, error);
        *no_estimate = any_lacks_estimate(result.report);
    }
    status = commit(&to, status, error);

    wilks_file_free(to.result);
    wilks_file_free(to.page);
    wilks_file_free(to.plots);
    wilks_report_free(result.report);
    wilks_fit_free(result.fit);
    wilks_context_free(ctx);
    die_if_interrupted();
    return status;
}
