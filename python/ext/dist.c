/* Distribution functions on arrays. */
#include "binding.h"

#include <wilks/dist.h>

static const char DIST[] = "wilks.dist";

static void free_dist(PyObject *capsule) { wilks_dist_free(PyCapsule_GetPointer(capsule, DIST)); }

static int dist_from(PyObject *capsule, void *out) {
    return (*(wilks_dist **)out = PyCapsule_GetPointer(capsule, DIST)) != NULL;
}

static PyObject *dist_new(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords) {
    static char *names[] = {"",      "",     "at",    "let",    "sum", "average", "order", "of",
                            "draws", "seed", "given", "margin", "map", "shift",   NULL};
    work job = {0};
    const char *text;
    wilks_dist_options options = {0};
    PyObject *how, *let = NULL;
    if (!PyArg_ParseTupleAndKeywords(
            args, keywords, "Os|$zOO&O&O&O&O&O&zzzz:Distribution", names, &how, &text, &options.at, &let, count_from,
            &options.sum, count_from, &options.average, count_from, &options.order, count_from, &options.of, count_from,
            &options.draws, seed_from, &options.seed, &options.given, &options.margin, &options.map, &options.shift) ||
        !PyArg_Parse(how, HOW, HOW_OF(job)))
        return NULL;
    wilks_dist *dist;
    if (!texts_from(&job, let, &options.let) || !WORK(job, wilks_dist_new(job.ctx, text, &options, &dist, &job.error)))
        return work_finish(&job, NULL);
    const Py_ssize_t dimension = (Py_ssize_t)wilks_dist_dimension(dist);
    PyObject *capsule = PyCapsule_New(dist, DIST, free_dist);
    if (!capsule) wilks_dist_free(dist);
    return work_finish(&job, Py_BuildValue("Nn", capsule, dimension));
}

static PyObject *dist_evaluate(PyObject *Py_UNUSED(module), PyObject *args) {
    work job = {0};
    wilks_dist *dist;
    const char *function;
    Py_ssize_t count;
    PyObject *points, *values;
    if (!PyArg_ParseTuple(args, HOW "O&snOO", HOW_OF(job), dist_from, &dist, &function, &count, &points, &values))
        return NULL;
    const double *x = doubles_from(&job, points, (size_t)count * wilks_dist_dimension(dist), 0);
    double *out = x ? doubles_from(&job, values, (size_t)count, PyBUF_WRITABLE) : NULL;
    const bool ok = out && WORK(job, wilks_dist_evaluate(job.ctx, dist, function, (size_t)count, x, out, &job.error));
    return work_finish(&job, ok ? Py_NewRef(Py_None) : NULL);
}

static PyObject *dist_sample(PyObject *Py_UNUSED(module), PyObject *args) {
    work job = {0};
    wilks_dist *dist;
    uint64_t seed;
    Py_ssize_t count;
    PyObject *values;
    if (!PyArg_ParseTuple(args, HOW "O&O&nO", HOW_OF(job), dist_from, &dist, seed_from, &seed, &count, &values))
        return NULL;
    double *out = doubles_from(&job, values, (size_t)count * wilks_dist_dimension(dist), PyBUF_WRITABLE);
    const bool ok = out && WORK(job, wilks_dist_sample(job.ctx, dist, seed, (size_t)count, out, &job.error));
    return work_finish(&job, ok ? Py_NewRef(Py_None) : NULL);
}

static PyObject *dist_method(PyObject *Py_UNUSED(module), PyObject *args) {
    wilks_dist *dist;
    const char *function;
    if (!PyArg_ParseTuple(args, "O&s", dist_from, &dist, &function)) return NULL;
    return text_to_python(wilks_dist_method(dist, function));
}

PyMethodDef dist_functions[] = {
    KEYWORD_FUNCTION(dist_new), FUNCTION(dist_evaluate), FUNCTION(dist_sample), FUNCTION(dist_method), {0},
};
