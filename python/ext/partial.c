/* Requests and partials, as bytes. */
#include "binding.h"

#include <wilks/partial.h>

static PyObject *wrap_packet(wilks_packet *packet) {
    PyObject *bytes = Py_BuildValue("y#", packet->bytes, (Py_ssize_t)packet->size);
    wilks_packet_free(packet);
    return bytes;
}

static bool packet_from(work *job, PyObject *object, wilks_packet *out) {
    const Py_buffer *view = buffer_from(job, object, PyBUF_SIMPLE);
    if (view) *out = (wilks_packet){view->buf, (size_t)view->len};
    return view != NULL;
}

typedef struct round_of_partials {
    wilks_packet request, *partials;
    size_t count;
} round_of_partials;

static bool parse_round(work *job, PyObject *args, round_of_partials *out) {
    PyObject *request, *partials;
    if (!PyArg_ParseTuple(args, HOW "OO!", HOW_OF(*job), &request, &PyTuple_Type, &partials)) return false;
    out->count = (size_t)PyTuple_Size(partials);
    if (!(out->partials = work_array(job, out->count, sizeof *out->partials))) return false;
    for (size_t i = 0; i < out->count; i++)
        if (!packet_from(job, PyTuple_GetItem(partials, (Py_ssize_t)i), &out->partials[i])) return false;
    return packet_from(job, request, &out->request);
}

static PyObject *partial_begin(PyObject *Py_UNUSED(module), PyObject *args) {
    work job = {0};
    const char *name;
    PyObject *settings;
    Py_ssize_t parts;
    if (!PyArg_ParseTuple(args, HOW "sOn", HOW_OF(job), &name, &settings, &parts)) return NULL;
    const wilks_command *command = command_named(name);
    wilks_call call;
    wilks_packet request;
    const bool ok = command && settings_from(&job, settings, &call) &&
                    WORK(job, wilks_partial_begin(job.ctx, command, call.settings, call.setting_count,
                                                  parts > 0 ? (size_t)parts : 0, &request, &job.error));
    return work_finish(&job, ok ? wrap_packet(&request) : NULL);
}

static PyObject *partial_summarize(PyObject *Py_UNUSED(module), PyObject *args) {
    work job = {0};
    PyObject *bytes;
    Py_ssize_t part;
    if (!PyArg_ParseTuple(args, HOW "OnO", HOW_OF(job), &bytes, &part, &job.provider)) return NULL;
    wilks_packet request, partial;
    const bool ok =
        packet_from(&job, bytes, &request) &&
        WORK(job, wilks_partial_summarize(job.ctx, request, (size_t)part, provide_table, &job, &partial, &job.error));
    return work_finish(&job, ok ? wrap_packet(&partial) : NULL);
}

static PyObject *partial_merge(PyObject *Py_UNUSED(module), PyObject *args) {
    work job = {0};
    round_of_partials given;
    wilks_packet merged;
    const bool ok =
        parse_round(&job, args, &given) &&
        WORK(job, wilks_partial_merge(job.ctx, given.request, given.partials, given.count, &merged, &job.error));
    return work_finish(&job, ok ? wrap_packet(&merged) : NULL);
}

static PyObject *partial_fit(PyObject *Py_UNUSED(module), PyObject *args) {
    work job = {0};
    round_of_partials given;
    wilks_packet next;
    wilks_result result;
    if (!parse_round(&job, args, &given) ||
        !WORK(job, wilks_partial_fit(job.ctx, given.request, given.partials, given.count, &next, &result, &job.error)))
        return work_finish(&job, NULL);
    return work_finish(&job, next.bytes ? wrap_packet(&next) : wrap_result(result, NULL));
}

PyMethodDef partial_functions[] = {
    FUNCTION(partial_begin), FUNCTION(partial_summarize), FUNCTION(partial_merge), FUNCTION(partial_fit), {0},
};
