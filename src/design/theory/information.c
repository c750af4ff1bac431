#include "design/theory/information.h"

#include "numeric/matrix.h"

#include <string.h>

static void add_failure(wk_information *out, const char *condition, const char *sentence) {
    out->failures[out->failure_count++] = (wk_irregularity){condition, sentence ? sentence : ""};
}

static bool is_integer(const wk_subject *subject, size_t j, const double *theta) {
    (void)theta;
    return subject->model->domains[j].integer;
}

static bool is_kinked(const wk_subject *subject, size_t j, const double *theta) {
    (void)theta;
    return subject->model->kinked[j];
}

static bool is_on_edge(const wk_subject *subject, size_t j, const double *theta) {
    const wk_domain *domain = &subject->model->domains[j];
    return theta && (theta[j] == domain->lower || theta[j] == domain->upper);
}

/* The name of the first parameter that passes `test`, or NULL. */
static const char *first_with(const wk_subject *subject, const double *theta,
                              bool (*test)(const wk_subject *, size_t, const double *)) {
    for (size_t j = 0; j < subject->model->size; j++)
        if (test(subject, j, theta)) return subject->model->parameters[j];
    return NULL;
}

/* A kink leaves the score's mean at 0, and the bound standing; a jump does not. */
static wilks_status score_is_centred(wk_subject *subject, const wk_information *found, bool *out, wilks_error *error) {
    const wk_model *model = subject->model;
    *out = true;
    for (size_t j = 0; j < model->size && *out; j++) {
        if (!model->kinked[j]) continue;
        const wk_node score = wk_graph_derivative(&subject->graph, model->log_density, subject->parameters[j]);
        double mean;
        WK_TRY(wk_subject_mean(subject, score, found->theta, &mean, error));
        if (model->unnormalized) { /* the normaliser's slope is then what the mean should be */
            double theta[WK_MODEL_MAX_PARAMETERS];
            memcpy(theta, found->theta, model->size * sizeof *theta);
            const double step = 1e-5 / sqrt(found->matrix[j * model->size + j]);
            for (int side = -1; side <= 1; side += 2) {
                theta[j] = found->theta[j] + side * step;
                mean -= wk_law_set(subject->law, theta, NULL, NULL)
                            ? NAN
                            : side * wk_law_log_normalizer(subject->law) / (2 * step);
            }
        }
        *out = fabs(mean) <= 1e-5 * sqrt(found->matrix[j * model->size + j]);
    }
    return WILKS_OK;
}

static wilks_status invert(wk_subject *subject, wk_information *out, wilks_error *error) {
    const size_t size = subject->model->size;
    wk_cholesky factor = wk_cholesky_new(&subject->arena, size, 0);
    double *inverse = wk_new(&subject->arena, double, size *size);
    if (subject->arena.failed) return wk_out_of_memory(error);
    WK_TRY(wk_cholesky_factor(subject->ctx, &(wk_matrix){size, 0, NULL, out->matrix}, 0, 1e-10, &factor, error));
    if (factor.rank < size) {
        add_failure(out, "positive_information",
                    "The information is singular: some change in the parameters leaves the distribution, to first "
                    "order, as it is.");
        return WILKS_OK;
    }
    out->inverse = inverse;
    return wk_cholesky_inverse(subject->ctx, &factor, inverse, error);
}

wilks_status wk_information_find(wk_subject *subject, const double *theta, wk_information *out, wilks_error *error) {
    const wk_model *model = subject->model;
    wk_arena *arena = &subject->arena;
    *out = (wk_information){.theta = theta};
    const char *name;
    if (model->moving_support) add_failure(out, "fixed_support", "The support moves with the parameters.");
    if ((name = first_with(subject, theta, is_integer)))
        add_failure(out, "continuous_parameters",
                    wk_arena_format(arena, "%s is an integer, so the likelihood has no derivative in it.", name));
    if ((name = first_with(subject, theta, is_on_edge)))
        add_failure(out, "interior_point", wk_arena_format(arena, "%s is on the edge of its range.", name));
    const bool defined = !out->failure_count;
    if ((name = first_with(subject, theta, is_kinked)))
        add_failure(out, "smooth_density", wk_arena_format(arena, "The log density has a kink or a step in %s.", name));
    if (!theta || !defined || !model->size) return WILKS_OK;

    if (!(out->matrix = wk_new(arena, double, model->size * model->size))) return wk_out_of_memory(error);
    WK_TRY(wk_law_set(subject->law, theta, NULL, error));
    const wilks_status status = wk_law_information(subject->law, out->matrix, error);
    if (status == WILKS_ERR_DOMAIN) {
        add_failure(out, "finite_information", "The information is infinite, or could not be computed accurately.");
        out->matrix = NULL;
        return WILKS_OK;
    }
    WK_TRY(status);
    bool centred;
    WK_TRY(score_is_centred(subject, out, &centred, error));
    if (centred) return invert(subject, out, error);
    add_failure(out, "zero_mean_score",
                "The score's mean was not found to be 0, as happens when the density jumps at a moving place.");
    out->matrix = NULL;
    return WILKS_OK;
}

double wk_information_bound(wk_subject *subject, const wk_information *information, wk_node mean, size_t n) {
    if (!information->inverse) return NAN;
    const size_t size = subject->model->size;
    wk_node nodes[WK_MODEL_MAX_PARAMETERS];
    double slopes[WK_MODEL_MAX_PARAMETERS], bound = 0;
    wk_graph_gradient(&subject->graph, mean, subject->parameters, size, nodes);
    if (wk_graph_evaluate(&subject->graph, nodes, size, NULL, information->theta, slopes, NULL)) return NAN;
    for (size_t j = 0; j < size; j++) bound += slopes[j] * wk_dot(size, information->inverse + j * size, slopes);
    return bound / n;
}
