/* The data of a command that reads only a model's response. */
#ifndef WK_COMMAND_OBSERVATIONS_H
#define WK_COMMAND_OBSERVATIONS_H

#include "command/command.h"

/* `*out` is NULL when no data were given. */
wilks_status wk_observations_load(const wilks_context *ctx, const wilks_call *call, const wk_input *input,
                                  const char *model, wilks_table **out, wilks_error *error);

#endif
