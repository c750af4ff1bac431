#include "model/written/written.h"
wilks_status wk_written_moments(const wilks_context *ctx, wilks_fit *fit, const double *start, wilks_error *error) {(void)ctx,(void)fit,(void)start; return wk_fail(error, WILKS_ERR_MODEL, "not built");}
wilks_status wk_written_auto(const wilks_context *ctx, const wk_expr *whole, const wk_expr *formula, const wilks_table *table,
                             const wilks_fit_options *options, wilks_fit **out, wilks_error *error) {(void)ctx,(void)whole,(void)formula,(void)table,(void)options,(void)out; return wk_fail(error, WILKS_ERR_MODEL, "not built");}
