#include "infer/fit.h"

#include <stdlib.h>

void wilks_fit_free(wilks_fit *fit) {
    if (!fit) return;
    if (fit->model && fit->methods->free) fit->methods->free(fit->model);
    wk_arena_free(&fit->arena);
    free(fit);
}
