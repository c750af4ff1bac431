/* What the libFuzzer targets share. Each fuzz_*.c is one target; they run from the project's root. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <wilks/command.h>
#include <wilks/read.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* One thread, and a monitor that stops work which is merely long. Each call starts the clock again. */
const wilks_context *fuzz_context(void);

/* A path that reads as these bytes, until the next call. */
const char *fuzz_file(const void *bytes, size_t size);

/* Reads a file, and checks that the table is sound. Returns a digest of the table or of the error's message. */
uint64_t fuzz_read(const wilks_context *ctx, const char *path, const wilks_read_options *options);

/* Provides a few rows with the columns y, x, z, k, n, g and h. */
wilks_table_provider fuzz_table;

/* Renders and frees a report, which may be NULL. */
void fuzz_show(wilks_report *report);

/* Runs a command on that table. The input's first line is the setting `first`; later ones are "name=value". */
void fuzz_command(const char *command, const char *first, const uint8_t *data, size_t size);

#endif
