/* Starting values for a curve, in whatever units the data have. */
#ifndef WK_MODEL_NLS_STARTS_H
#define WK_MODEL_NLS_STARTS_H

#include "model/nls/curve.h"
#include "model/nls/descent.h"

/* Where a parameter is likely to be. */
typedef struct wk_guess {
    double scale;
    bool periodic; /* it is inside a sine or cosine, where basins are many and narrow */
    /* For a frequency 1, for a period -1, and otherwise 0. The wave turns through one radian over the data when the
     * parameter is `radian`, and the data can show `most_radians`. */
    double power, radian, most_radians;
    bool located; /* it is subtracted from data, so it probably lies between these */
    double least, greatest;

    /* An intercept beside another parameter times data: the sum is 0 when it is this sign times that parameter times a
     * place between `least` and `greatest`. The sign is 0 for any other. */
    double partner_sign;
    size_t partner;
} wk_guess;

wilks_status wk_curve_guess(const wilks_context *ctx, wk_arena *arena, const wk_curve_sample *sample,
                            const wk_guess **out, wilks_error *error);

/* Draw number 0 is the guesses themselves; later ones scatter about them. */
void wk_curve_draw(const wk_guess *guesses, size_t size, size_t number, double *theta);

/* Descends from the most promising of many draws, and replaces `best` with anything better. Values that are not NaN
 * in `given` are kept in each draw; it may be NULL. */
wilks_status wk_curve_search(wk_descent *descent, const wk_guess *guesses, const double *given, wk_curve_point *best,
                             wk_rivals *rivals, wilks_error *error);

#endif
