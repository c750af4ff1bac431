/* Writing an error's message. */
#ifndef WK_BASE_ERROR_H
#define WK_BASE_ERROR_H

#include <wilks/base.h>

#define WK_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define WK_COUNT(array) (sizeof(array) / sizeof *(array))

void wk_error_set(wilks_error *error, const char *format, ...) WK_PRINTF(2);
void wk_error_append(wilks_error *error, const char *format, ...) WK_PRINTF(2);

/* Writes the message and yields the status. A macro, so that static analysis sees which status comes back. */
#define wk_fail(error, status, ...) (wk_error_set(error, __VA_ARGS__), (status))
#define wk_out_of_memory(error) wk_fail(error, WILKS_ERR_MEMORY, "out of memory")

/* Returns a failed status to the caller; for functions that have nothing to release. */
#define WK_TRY(call)                                                                                                   \
    do {                                                                                                               \
        const wilks_status tried_ = (call);                                                                            \
        if (tried_) return tried_;                                                                                     \
    } while (0)

#endif
