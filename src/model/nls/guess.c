/* The size of each parameter, by dimensional analysis.
 *
 * The logarithm of a node's size is linear in those of the parameters. Terms that are added should be of one size, the
 * argument of exp() and its kin of size 1, and the curve of the response's size. Least squares reconciles these. */
#include "model/nls/starts.h"

#include <stdlib.h>

typedef struct extent {
    double least, greatest, size;
} extent;

typedef struct analysis {
    const wk_graph *graph;
    size_t size;
    double parts;  /* into which located parameters cut the range of the data */
    double *forms; /* per node: a multiplier for each parameter's log size, and a constant */
    extent *data;  /* of the nodes that use no parameter */
    wk_guess *guesses;
    wk_matrix normal;
    double *right;
} analysis;

static double *form(const analysis *self, wk_node node) { return self->forms + node * (self->size + 1); }
static bool is_data(const analysis *self, wk_node node) {
    return !(wk_graph_at(self->graph, node).uses & WK_USES_PARAMETERS);
}

static void equate(analysis *self, wk_node first, wk_node second, double weight) {
    const size_t p = self->size;
    const double *a = form(self, first), *b = form(self, second);
    for (size_t i = 0; i < p; i++) {
        if (a[i] == b[i]) continue;
        self->right[i] -= weight * (a[i] - b[i]) * (a[p] - b[p]);
        for (size_t j = 0; j < p; j++) self->normal.rect[i * p + j] += weight * (a[i] - b[i]) * (a[j] - b[j]);
    }
}

static void combine(const analysis *self, wk_node to, double x, wk_node a, double y, wk_node b) {
    for (size_t k = 0; k <= self->size; k++) form(self, to)[k] = x * form(self, a)[k] + y * form(self, b)[k];
}

/* In x - m, the parameter is a place among the data, and the difference is of the size of their spread, or of its share
 * of it among many places. */
static bool locate(analysis *self, wk_node node, const wk_graph_node *at) {
    const bool data_first = is_data(self, at->args[0]);
    const wk_graph_node parameter = wk_graph_at(self->graph, at->args[data_first]);
    const extent *data = &self->data[at->args[!data_first]];
    if (at->op == WK_OP_ADD || parameter.op != WK_OP_PARAMETER || !is_data(self, at->args[!data_first]) ||
        !(data->greatest > data->least))
        return false;
    self->guesses[parameter.index] = (wk_guess){.located = true, .least = data->least, .greatest = data->greatest};
    form(self, node)[self->size] = log((data->greatest - data->least) / self->parts);
    return true;
}

static void pair_intercept(analysis *self, const wk_graph_node *sum, size_t side) {
    const wk_graph_node intercept = wk_graph_at(self->graph, sum->args[side]),
                        term = wk_graph_at(self->graph, sum->args[!side]);
    if (intercept.op != WK_OP_PARAMETER || term.op != WK_OP_MUL || !is_data(self, term.args[1])) return;
    const wk_graph_node slope = wk_graph_at(self->graph, term.args[0]);
    const extent *data = &self->data[term.args[1]];
    if (slope.op == WK_OP_PARAMETER && data->greatest > data->least && !self->guesses[intercept.index].located)
        self->guesses[intercept.index] = (wk_guess){.least = data->least,
                                                    .greatest = data->greatest,
                                                    .partner_sign = sum->op == WK_OP_SUB ? 1 : -1,
                                                    .partner = slope.index};
}

static void analyse(analysis *self, wk_node node) {
    const wk_graph_node at = wk_graph_at(self->graph, node);
    const wk_node a = at.args[0], b = at.args[1];
    double power = 1;
    for (size_t side = 0; side < 2 && (at.op == WK_OP_ADD || at.op == WK_OP_SUB); side++)
        pair_intercept(self, &at, side);
    switch (at.op) {
    case WK_OP_PARAMETER: form(self, node)[at.index] = 1; break;
    case WK_OP_NEG:
    case WK_OP_ABS: combine(self, node, 1, a, 0, a); break;
    case WK_OP_SQRT: combine(self, node, 0.5, a, 0, a); break;
    case WK_OP_MUL: combine(self, node, 1, a, 1, b); break;
    case WK_OP_DIV: combine(self, node, 1, a, -1, b); break;
    case WK_OP_POW:
        if (!wk_graph_is_constant(self->graph, b, &power)) {
            equate(self, b, WK_ONE, 1);
            equate(self, a, WK_ONE, 0.01);
            power = 1;
        }
        combine(self, node, power, a, 0, a);
        break;
    case WK_OP_IFELSE:
        equate(self, at.args[1], at.args[2], 1);
        combine(self, node, 1, at.args[at.args[1] == WK_ZERO ? 2 : 1], 0, a);
        break;
    case WK_OP_ADD:
    case WK_OP_SUB:
    case WK_OP_MIN:
    case WK_OP_MAX:
    case WK_OP_LESS:
    case WK_OP_LESS_EQUAL:
        if (a != WK_ZERO && b != WK_ZERO) equate(self, a, b, 1);
        if (!locate(self, node, &at))
            combine(self, node, 1, b != WK_ZERO && (a == WK_ZERO || is_data(self, b)) ? b : a, 0, a);
        if (at.op == WK_OP_LESS || at.op == WK_OP_LESS_EQUAL) combine(self, node, 0, a, 0, a);
        break;
    case WK_OP_LOG:
    case WK_OP_LOG2:
    case WK_OP_LOG10: equate(self, a, WK_ONE, 0.01); break;
    default:
        for (size_t k = 0; k < wk_op_arity(at.op); k++) equate(self, at.args[k], WK_ONE, 1);
    }
}

/* The parameters that scale the data in a product inside a wave. Their scales make that product about 1. */
static void mark_frequencies(const analysis *self, wk_node product, size_t rows) {
    const wk_graph_node at = wk_graph_at(self->graph, product);
    double size_over_range = 1 / self->parts; /* as locate() has it */
    for (size_t k = 0; k < 2; k++) {
        const extent *data = &self->data[at.args[k]];
        if (is_data(self, at.args[k]) && data->greatest > data->least)
            size_over_range = data->size / (data->greatest - data->least);
    }
    for (size_t j = 0; j < self->size; j++) {
        wk_guess *guess = &self->guesses[j];
        if (fabs(form(self, product)[j]) != 1) continue;
        guess->power = form(self, product)[j];
        guess->radian = guess->scale * pow(size_over_range, guess->power), guess->most_radians = M_PI * (double)rows;
    }
}

/* `marks` has an entry for each node, all false. */
static void mark_periodic(const analysis *self, bool *marks, wk_node mean, size_t rows) {
    for (wk_node n = mean; n > WK_ONE; n--) {
        const wk_graph_node at = wk_graph_at(self->graph, n);
        if (at.op == WK_OP_PARAMETER) self->guesses[at.index].periodic = marks[n];
        if (marks[n] && (at.op == WK_OP_MUL || at.op == WK_OP_DIV) && at.uses == (WK_USES_COLUMNS | WK_USES_PARAMETERS))
            mark_frequencies(self, n, rows);
        for (size_t k = 0; k < wk_op_arity(at.op); k++)
            marks[at.args[k]] |= marks[n] || at.op == WK_OP_SIN || at.op == WK_OP_COS;
    }
}

/* Over some of the sample's rows, the range and the mean size of each of `nodes`. */
static wilks_status measure(analysis *self, wk_arena *arena, const wk_curve_sample *sample, const wk_node *nodes,
                            size_t count, wilks_error *error) {
    enum { MOST_ROWS = 64 };
    const size_t width = sample->curve->frame->number_count, rows = wk_min(sample->count, MOST_ROWS);
    double *row = wk_new(arena, double, width), *values = wk_new(arena, double, count);
    if (arena->failed) return wk_out_of_memory(error);
    for (size_t k = 0; k < count; k++) self->data[nodes[k]] = (extent){INFINITY, -INFINITY, 0};
    for (size_t i = 0; i < rows; i++) {
        for (size_t k = 0; k < width; k++)
            row[k] = sample->columns[k][rows > 1 ? i * (sample->count - 1) / (rows - 1) : 0];
        WK_TRY(wk_graph_evaluate(self->graph, nodes, count, row, NULL, values, error));
        for (size_t k = 0; k < count; k++) {
            extent *seen = &self->data[nodes[k]];
            if (isfinite(values[k]))
                *seen = (extent){fmin(seen->least, values[k]), fmax(seen->greatest, values[k]),
                                 seen->size + fabs(values[k]) / (double)rows};
        }
    }
    for (size_t k = 0; k < count; k++)
        form(self, nodes[k])[self->size] = self->data[nodes[k]].size > 0 ? log(self->data[nodes[k]].size) : 0;
    return WILKS_OK;
}

static wilks_status guess(const wilks_context *ctx, wk_arena *work, const wk_curve_sample *sample, wk_guess *guesses,
                          wilks_error *error) {
    const wk_curve *curve = sample->curve;
    const size_t p = curve->likelihood.size, nodes = wk_max(curve->mean, curve->response) + 1;
    analysis self = {&curve->graph,
                     p,
                     4,
                     wk_new(work, double, nodes *(p + 1)),
                     wk_new(work, extent, nodes),
                     guesses,
                     wk_matrix_new(work, p, 0),
                     wk_new(work, double, p)};
    wk_node *data = wk_new(work, wk_node, nodes);
    bool *marks = wk_new(work, bool, nodes);
    wk_cholesky factor = wk_cholesky_new(work, p, 0);
    if (work->failed) return wk_out_of_memory(error);
    size_t count = 0;
    for (wk_node n = WK_ZERO; n < nodes; n++)
        if (is_data(&self, n)) data[count++] = n;
    WK_TRY(measure(&self, work, sample, data, count, error));

    bool *needed = wk_graph_needed(&curve->graph, &curve->mean, 1);
    if (!needed) return wk_out_of_memory(error);
    for (wk_node n = WK_ZERO, places = 0; n <= curve->mean; n++) {
        const wk_graph_node at = wk_graph_at(&curve->graph, n);
        if (needed[n] && at.op == WK_OP_SUB && locate(&self, n, &at) && ++places > 1) self.parts += 2;
    }
    for (wk_node n = WK_ZERO; n <= curve->mean; n++)
        if (needed[n] && !is_data(&self, n)) analyse(&self, n);
    free(needed);
    equate(&self, curve->mean, curve->response, 0.1);
    for (size_t j = 0; j < p; j++) self.normal.rect[j * p + j] += 1e-6; /* 1, where nothing else settles it */
    WK_TRY(wk_cholesky_factor(ctx, &self.normal, 0, 0, &factor, error));
    wk_cholesky_solve(&factor, self.right);
    for (size_t j = 0; j < p; j++) guesses[j].scale = fabs(self.right[j]) < 600 ? exp(self.right[j]) : 1;
    mark_periodic(&self, marks, curve->mean, sample->count);
    return WILKS_OK;
}

wilks_status wk_curve_guess(const wilks_context *ctx, wk_arena *arena, const wk_curve_sample *sample,
                            const wk_guess **out, wilks_error *error) {
    wk_guess *guesses = wk_new(arena, wk_guess, sample->likelihood.size);
    if (!(*out = guesses)) return wk_out_of_memory(error);
    wk_arena work = {0};
    const wilks_status status = guess(ctx, &work, sample, guesses, error);
    wk_arena_free(&work);
    return status;
}
