/* Growing text. Start from `wk_buffer buffer = {0}`, and free() its `bytes`. */
#ifndef WK_BASE_BUFFER_H
#define WK_BASE_BUFFER_H

#include "base/error.h"

typedef struct wk_buffer {
    char *bytes; /* terminated, once anything has been added */
    size_t length, capacity;
    bool failed; /* out of memory; stays set, and later additions do nothing */
} wk_buffer;

void wk_buffer_add(wk_buffer *buffer, const void *bytes, size_t length);
void wk_buffer_text(wk_buffer *buffer, const char *text);
void wk_buffer_format(wk_buffer *buffer, const char *format, ...) WK_PRINTF(2);

#endif
