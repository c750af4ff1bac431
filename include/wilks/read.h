/* Tables from files: delimited text, plain or compressed with gzip or zstd; xlsx; Stata, SPSS and SAS. */
#ifndef WILKS_READ_H
#define WILKS_READ_H

#include <wilks/table.h>

typedef struct wilks_read_options {
    /* The columns to load, matched without regard to letter case; names that match nothing are ignored.
     * With `items` NULL, all of them. */
    wilks_texts columns;

    const char *sep;       /* one character, "tab" or "space" (runs of blanks); NULL: found from the first lines */
    const char *decimal;   /* "." or ","; NULL: "." */
    const char *thousands; /* the mark between groups of digits: ",", ".", "'" or "space"; NULL: none */
    wilks_texts strip;     /* signs to remove from either end of a number, such as "$" and "%" */
    wilks_texts missing;   /* spellings of a missing value, besides the usual ones */
    wilks_texts text;      /* columns to keep as text, just as written, whatever they look like */
    wilks_texts typed;     /* with `items` set, every column but these is also kept as text */

    size_t skip;       /* lines above the header */
    size_t skip_after; /* rows to leave out just below the header, such as one of units */
    size_t skip_last;  /* rows to leave out at the end, such as one of totals */
    const char *names; /* column names, separated by commas, to use in place of the file's */
    bool no_header;    /* the first row is data; the columns are V1, V2, ... unless `names` is given */
    bool fill;         /* a short row's absent cells are missing */
    bool keep_totals;  /* a row that looks like totals is data */
    bool codes;        /* of a Stata, SPSS or SAS file, use the stored values and not their labels */

    const char *encoding; /* a name that iconv knows; NULL: UTF-8 */
    const char *sheet;    /* of a workbook, by name or by number from 1; NULL: the first */

    /* The memory to stay within, as "512M" or "4G"; columns that would not fit go to a temporary file in TMPDIR.
     * NULL: half of what the machine, or the container, has. */
    const char *memory;
} wilks_read_options;

/* Reads a file, whose format is told from its first bytes; the path "-" is standard input. */
WILKS_API wilks_status wilks_table_read(const wilks_context *ctx, const char *path, const wilks_read_options *options,
                                        wilks_table **out, wilks_error *error);

/* Reads files with the same columns, in any order, as one table. */
WILKS_API wilks_status wilks_table_read_files(const wilks_context *ctx, wilks_texts paths,
                                              const wilks_read_options *options, wilks_table **out, wilks_error *error);

#endif
