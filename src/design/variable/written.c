#include "design/variable/parse.h"

void wk_written_free(struct wk_written *list) { (void)list; }

wilks_status wk_workshop_written(wk_workshop *shop, const char *text, const wk_rv **out, wilks_error *error) {
    (void)shop, (void)out;
    return wk_fail(error, WILKS_ERR_MODEL, "\"%s\" is not a built-in distribution", text);
}
