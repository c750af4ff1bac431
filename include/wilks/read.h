/* Tables from files. */
#ifndef WILKS_READ_H
#define WILKS_READ_H

#include <wilks/table.h>

typedef struct wilks_read_options {
    /* The columns to load, matched without regard to letter case; names that match nothing are ignored.
     * With `items` NULL, all of them. */
    wilks_texts columns;
} wilks_read_options;

/* Reads a delimited text file; the path "-" is standard input. */
WILKS_API wilks_status wilks_table_read(const wilks_context *ctx, const char *path, const wilks_read_options *options,
                                        wilks_table **out, wilks_error *error);

#endif
