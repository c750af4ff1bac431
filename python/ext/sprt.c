/* The sequential test. Its steps keep the interpreter's lock, which gives the one thread at a time that it needs. */
#include "binding.h"

#include <wilks/sprt.h>

static const char SPRT[] = "wilks.sprt";

static void free_sprt(PyObject *capsule) { wilks_sprt_free(PyCapsule_GetPointer(capsule, SPRT)); }

static int sprt_from(PyObject *capsule, void *out) {
    return (*(wilks_sprt **)out = PyCapsule_GetPointer(capsule, SPRT)) != NULL;
}

static bool optional_number(PyObject *given, double *storage, const double **out) {
    if (given == Py_None) return true;
    *out = storage;
    return PyArg_Parse(given, "d", storage);
}

static PyObject *sprt_new(PyObject *Py_UNUSED(module), PyObject *args) {
    work job = {0};
    const char *model;
    wilks_sprt_options options = {0};
    PyObject *lower, *upper;
    double limits[2];
    if (!PyArg_ParseTuple(args, "sssddO&O&OOO&O&", &model, &options.null, &options.alt, &options.alpha, &options.beta,
                          count_from, &options.max_n, flag_from, &options.calibrate, &lower, &upper, seed_from,
                          &options.seed, flag_from, &options.plots) ||
        !optional_number(lower, &limits[0], &options.lower) || !optional_number(upper, &limits[1], &options.upper))
        return NULL;
    wilks_sprt *test;
    if (!WORK(job, wilks_sprt_new(job.ctx, model, &options, &test, &job.error))) return NULL;
    PyObject *capsule = PyCapsule_New(test, SPRT, free_sprt);
    if (!capsule) wilks_sprt_free(test);
    return capsule;
}

static PyObject *sprt_add(PyObject *Py_UNUSED(module), PyObject *args) {
    wilks_sprt *test;
    double x;
    if (!PyArg_ParseTuple(args, "O&d", sprt_from, &test, &x)) return NULL;
    wilks_error error;
    const wilks_status status = wilks_sprt_add(test, x, &error);
    if (status) return raise_status(status, &error);
    return PyUnicode_FromString(wilks_decision_name(wilks_sprt_current(test).decision));
}

static PyObject *sprt_state(PyObject *Py_UNUSED(module), PyObject *args) {
    wilks_sprt *test;
    if (!PyArg_ParseTuple(args, "O&", sprt_from, &test)) return NULL;
    const wilks_sprt_state now = wilks_sprt_current(test);
    return Py_BuildValue("snnddd", wilks_decision_name(now.decision), (Py_ssize_t)now.n, (Py_ssize_t)now.dropped,
                         now.log_ratio, now.lower, now.upper);
}

static PyObject *sprt_report(PyObject *Py_UNUSED(module), PyObject *args) {
    wilks_sprt *test;
    if (!PyArg_ParseTuple(args, "O&", sprt_from, &test)) return NULL;
    wilks_report *report;
    wilks_error error;
    const wilks_status status = wilks_sprt_report(test, &report, &error);
    return status ? raise_status(status, &error) : wrap_report(report);
}

PyMethodDef sprt_functions[] = {
    FUNCTION(sprt_new), FUNCTION(sprt_add), FUNCTION(sprt_state), FUNCTION(sprt_report), {0},
};
