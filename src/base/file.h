/* Writing a whole file at once; wilks/file.h writes one piece by piece. */
#ifndef WK_BASE_FILE_H
#define WK_BASE_FILE_H

#include <wilks/file.h>

wilks_status wk_file_save(const char *path, const char *bytes, size_t size, wilks_error *error);

#endif
