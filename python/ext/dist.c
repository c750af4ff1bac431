/* Distribution functions on arrays. These calls can be very short, so they take their arguments with little ado. */
#include "binding.h"

#include <wilks/dist.h>

typedef struct law {
    wilks_dist *dist;
    PyThread_type_lock lock; /* the library's object is for one thread at a time */
    PyObject *how;           /* owns `kernels` */
    Py_ssize_t threads;
    const char *kernels;
} law;

static const char LAW[] = "wilks.law";

static void free_law(PyObject *capsule) {
    law *self = PyCapsule_GetPointer(capsule, LAW);
    wilks_dist_free(self->dist);
    if (self->lock) PyThread_free_lock(self->lock);
    Py_XDECREF(self->how);
    PyMem_Free(self);
}

static int law_from(PyObject *capsule, void *out) {
    return (*(law **)out = PyCapsule_GetPointer(capsule, LAW)) != NULL;
}

static PyObject *new_law(PyObject *how, law **out) {
    law *self = *out = PyMem_Calloc(1, sizeof *self);
    if (!self) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(self, LAW, free_law);
    if (!capsule) {
        PyMem_Free(self);
        return NULL;
    }
    self->how = Py_NewRef(how);
    self->lock = PyThread_allocate_lock();
    if (!self->lock) PyErr_NoMemory();
    if (!self->lock || !PyArg_Parse(how, HOW, HOW_OF(*self))) Py_CLEAR(capsule);
    return capsule;
}

/* The law's lock is waited for without the interpreter's, which its holder needs in order to look for signals. */
static bool begin(law *self, work *job) {
    job->threads = self->threads, job->kernels = self->kernels;
    return work_begin(job) && PyThread_acquire_lock(self->lock, WAIT_LOCK);
}

static bool end(law *self, work *job, wilks_status status) {
    PyThread_release_lock(self->lock);
    return work_end(job, status);
}

#define WORK_ON(self, job, call) (begin(self, &(job)) && end(self, &(job), (call)))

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
            &options.draws, seed_from, &options.seed, &options.given, &options.margin, &options.map, &options.shift))
        return NULL;
    law *self;
    PyObject *capsule = new_law(how, &self);
    const bool ok = capsule && texts_from(&job, let, &options.let) &&
                    WORK_ON(self, job, wilks_dist_new(job.ctx, text, &options, &self->dist, &job.error));
    PyObject *result = ok ? Py_BuildValue("On", capsule, (Py_ssize_t)wilks_dist_dimension(self->dist)) : NULL;
    Py_XDECREF(capsule);
    return work_finish(&job, result);
}

/* The first two of `count` arguments: a law and the name of a function. */
static const char *function_from(PyObject *const *args, Py_ssize_t given, Py_ssize_t count, law **self) {
    if (given != count) {
        PyErr_Format(PyExc_TypeError, "expected %zd arguments", count);
        return NULL;
    }
    return law_from(args[0], self) ? PyUnicode_AsUTF8AndSize(args[1], NULL) : NULL;
}

static PyObject *dist_value(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t given) {
    work job = {0};
    law *self;
    const char *function = function_from(args, given, 3, &self);
    if (!function) return NULL;
    const double x = PyFloat_AsDouble(args[2]);
    double value;
    if (wilks_dist_dimension(self->dist) > 1) PyErr_SetString(PyExc_TypeError, "expected a law of one variable");
    if (PyErr_Occurred() ||
        !WORK_ON(self, job, wilks_dist_evaluate(job.ctx, self->dist, function, 1, &x, &value, &job.error)))
        return NULL;
    return PyFloat_FromDouble(value);
}

/* The caller makes both arrays, of float64. Asking NumPy for their format would cost as much as a short array. */
static PyObject *dist_evaluate(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t given) {
    work job = {0};
    law *self;
    Py_buffer x = {0}, out = {0};
    const char *function = function_from(args, given, 4, &self);
    bool ok = function && !PyObject_GetBuffer(args[2], &x, PyBUF_SIMPLE) &&
              !PyObject_GetBuffer(args[3], &out, PyBUF_WRITABLE);
    if (ok && (size_t)x.len != (size_t)out.len * wilks_dist_dimension(self->dist)) {
        PyErr_SetString(PyExc_TypeError, "expected one value for each point");
        ok = false;
    }
    const size_t count = (size_t)out.len / sizeof(double);
    ok =
        ok && WORK_ON(self, job, wilks_dist_evaluate(job.ctx, self->dist, function, count, x.buf, out.buf, &job.error));
    PyBuffer_Release(&x);
    PyBuffer_Release(&out);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *dist_sample(PyObject *Py_UNUSED(module), PyObject *args) {
    work job = {0};
    law *self;
    uint64_t seed;
    Py_ssize_t count;
    PyObject *values;
    if (!PyArg_ParseTuple(args, "O&O&nO", law_from, &self, seed_from, &seed, &count, &values)) return NULL;
    double *out = doubles_from(&job, values, (size_t)count * wilks_dist_dimension(self->dist), PyBUF_WRITABLE);
    const bool ok =
        out && WORK_ON(self, job, wilks_dist_sample(job.ctx, self->dist, seed, (size_t)count, out, &job.error));
    return work_finish(&job, ok ? Py_NewRef(Py_None) : NULL);
}

/* It reads only what never changes, so it needs no lock. */
static PyObject *dist_method(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t given) {
    law *self;
    const char *function = function_from(args, given, 2, &self);
    return function ? text_to_python(wilks_dist_method(self->dist, function)) : NULL;
}

PyMethodDef dist_functions[] = {
    KEYWORD_FUNCTION(dist_new), FAST_FUNCTION(dist_value),  FAST_FUNCTION(dist_evaluate),
    FUNCTION(dist_sample),      FAST_FUNCTION(dist_method), {0},
};
