/* Writing a file so that it appears whole or not at all. */
#ifndef WILKS_FILE_H
#define WILKS_FILE_H

#include <wilks/base.h>

typedef struct wilks_file wilks_file;

/* Bytes go to a temporary file beside `path`, until wilks_file_commit() renames it. A symbolic link is followed, an
 * older file's permissions are kept, and a device or pipe is written directly. */
WILKS_API wilks_status wilks_file_create(const char *path, wilks_file **out, wilks_error *error);

/* A wilks_sink whose `user` is the wilks_file. After one failure the rest do nothing, and the commit says why. */
WILKS_API bool wilks_file_write(void *file, const char *bytes, size_t size);
WILKS_API wilks_status wilks_file_commit(wilks_file *file, wilks_error *error);

/* Without a successful commit, this removes what was written and leaves an older file as it was. */
WILKS_API void wilks_file_free(wilks_file *file);

#endif
