/* Statuses, errors and the context that every other header uses.
 *
 * Functions take inputs, then options, outputs and the error. A context, an options struct and an error may be NULL.
 * A zero option means "the default". Every _free accepts NULL. On failure an output pointer is set to NULL. */
#ifndef WILKS_BASE_H
#define WILKS_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define WILKS_API extern "C" __attribute__((visibility("default")))
#else
#define WILKS_API __attribute__((visibility("default")))
#endif

typedef enum wilks_status {
    WILKS_OK,
    WILKS_ERR_ARGUMENT,    /* an option or argument is unknown, missing or out of range */
    WILKS_ERR_MODEL,       /* the formula or model is malformed, or does not suit the request */
    WILKS_ERR_DATA,        /* the data are malformed, or do not suit the model */
    WILKS_ERR_DOMAIN,      /* the answer does not exist, or cannot be computed accurately */
    WILKS_ERR_LIMIT,       /* the input is past a documented limit */
    WILKS_ERR_IO,          /* a file could not be read or written */
    WILKS_ERR_MEMORY,      /* an allocation failed */
    WILKS_ERR_INTERRUPTED, /* the context's monitor asked to stop */
} wilks_status;

/* Owned by the caller. The message is UTF-8, names the culprit and the remedy, and may run over several lines. */
typedef struct wilks_error {
    char message[1024];
} wilks_error;

/* A borrowed list of strings. */
typedef struct wilks_texts {
    const char *const *items;
    size_t count;
} wilks_texts;

/* A borrowed list of numbers. */
typedef struct wilks_numbers {
    const double *items;
    size_t count;
} wilks_numbers;

/* Called now and then during long work, always on the thread that called the library. `task` is NULL when the call
 * only asks whether to go on; `total` is 0 when unknown. Return false to stop with WILKS_ERR_INTERRUPTED. */
typedef bool wilks_monitor(void *user, const char *task, uint64_t done, uint64_t total);

typedef struct wilks_context_options {
    size_t threads;      /* 0: one per processor available. Never changes a result. */
    const char *kernels; /* "baseline", "avx2" or "avx512"; NULL: the best that the processor has */
    wilks_monitor *monitor;
    void *monitor_user;
} wilks_context_options;

/* How work is run. Read-only once made, so threads may share one. */
typedef struct wilks_context wilks_context;

/* Fails with WILKS_ERR_ARGUMENT when the processor lacks the kernels asked for. */
WILKS_API wilks_status wilks_context_new(const wilks_context_options *options, wilks_context **out, wilks_error *error);
WILKS_API void wilks_context_free(wilks_context *ctx);
WILKS_API const char *wilks_context_kernels(const wilks_context *ctx);

WILKS_API const char *wilks_version(void);

#endif
