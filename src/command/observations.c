#include "command/observations.h"

#include "model/written/model.h"

wilks_status wk_observations_load(const wilks_context *ctx, const wilks_call *call, const wk_input *input,
                                  const char *model, wilks_table **out, wilks_error *error) {
    *out = NULL;
    if (!wk_input_given(call, input)) return WILKS_OK;
    wk_model *parsed;
    WK_TRY(wk_model_parse(model, NULL, (wilks_texts){0}, &parsed, error));
    const wilks_status status = wk_input_load(ctx, call, input, (wilks_texts){parsed->columns, 1}, out, error);
    wk_model_free(parsed);
    return status;
}
