/* Saved fits, loaded and then used. */
#include "fuzz.h"

#include <wilks/infer.h>

static bool discard(void *user, const char *bytes, size_t size) { return (void)user, (void)bytes, (void)size, true; }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    wilks_fit *fit;
    wilks_error error;
    if (wilks_fit_from_json(fuzz_context(), (const char *)data, size, &fit, &error)) return 0;
    wilks_report *report = NULL;
    wilks_fit_report(fuzz_context(), fit, NULL, &report, &error);
    fuzz_show(report);
    wilks_fit_free(fit);

    const wilks_setting saved = {"saved", fuzz_file(data, size)};
    const wilks_call call = {.settings = &saved, .setting_count = 1, .provider = fuzz_table, .sink = discard};
    wilks_result result;
    wilks_command_run(fuzz_context(), wilks_command_find("predict"), &call, &result, &error);
    fuzz_show(result.report);
    wilks_fit_free(result.fit);
    return 0;
}
