/* Stata, SPSS and SAS files, through ReadStat. Value labels may come after the data, so they are applied last. */
#include "base/fold.h"
#include "base/text.h"
#include "read/reader.h"

#include <math.h>
#include <readstat.h>
#include <stdlib.h>
#include <unistd.h>

typedef readstat_error_t parse_function(readstat_parser_t *parser, const char *path, void *user);

typedef struct variable {
    const char *name, *label_set;
    bool wanted, is_text, is_date;
    wk_buffer values; /* doubles, or the int32_t codes of `texts` */
    wk_intern texts;
} variable;

typedef struct label {
    const char *set, *text, *text_key; /* the last is NULL for a number */
    double key;
    bool used;
} label;

typedef struct survey {
    wk_reader *reader;
    const char *file;
    wk_bytes bytes;
    wk_buffer variables, labels;
    size_t variable_count, label_count, rows;
    wilks_status status;
    wilks_error *error;
} survey;

static parse_function *parser_for(const wk_stream *stream) {
    const char *start = stream->ahead;
    if (wk_stream_has(stream, 0, "<stata_dta>", 11) || (stream->ahead_count > 3 && *start >= 104 && *start <= 115 &&
                                                        (start[1] == 1 || start[1] == 2) && start[2] == 1))
        return readstat_parse_dta;
    if (wk_stream_has(stream, 0, "$FL2", 4) || wk_stream_has(stream, 0, "$FL3", 4)) return readstat_parse_sav;
    if (wk_stream_has(stream, 40, "ASCII SPSS PORT FILE", 20)) return readstat_parse_por;
    if (wk_stream_has(stream, 12, "\xc2\xea\x81\x60", 4)) return readstat_parse_sas7bdat;
    return wk_stream_has(stream, 0, "HEADER RECORD*******LIB", 23) ? readstat_parse_xport : NULL;
}

bool wk_is_statistical_file(const wk_stream *stream) { return parser_for(stream); }

static int open_bytes(const char *path, void *bytes) { return (void)path, (void)bytes, 0; }
static int close_bytes(void *bytes) { return (void)bytes, 0; }
static ssize_t read_bytes(void *to, size_t size, void *bytes) { return (ssize_t)wk_bytes_read(bytes, to, size); }

static readstat_off_t seek_bytes(readstat_off_t offset, readstat_io_flags_t origin, void *bytes) {
    const int whence = origin == READSTAT_SEEK_SET ? SEEK_SET : origin == READSTAT_SEEK_CUR ? SEEK_CUR : SEEK_END;
    return wk_bytes_seek(bytes, offset, whence) ? (readstat_off_t)((wk_bytes *)bytes)->at : -1;
}

static readstat_error_t no_update(long size, readstat_progress_handler handler, void *user, void *bytes) {
    return (void)size, (void)handler, (void)user, (void)bytes, READSTAT_OK;
}

static int settle(survey *self, bool failed) {
    if (failed || self->reader->table->arena.failed) self->status = wk_out_of_memory(self->error);
    return self->status ? READSTAT_HANDLER_ABORT : READSTAT_HANDLER_OK;
}

static const char *keep(survey *self, const char *text) {
    return wk_arena_format(&self->reader->table->arena, "%s", text ? text : "");
}

static bool is_date_format(const char *format) {
    static const char *const starts[] = {"%t",    "%-t",   "%d",     "DATE",   "ADATE",
                                         "EDATE", "SDATE", "DDMMYY", "MMDDYY", "YYMMDD"};
    for (size_t i = 0; format && i < WK_COUNT(starts); i++)
        if (!strncmp(format, starts[i], strlen(starts[i]))) return true;
    return false;
}

static int on_variable(int index, readstat_variable_t *about, const char *label_set, void *user) {
    (void)index;
    survey *self = user;
    variable next = {.name = keep(self, readstat_variable_get_name(about)),
                     .label_set = keep(self, label_set),
                     .is_text = readstat_variable_get_type_class(about) == READSTAT_TYPE_CLASS_STRING,
                     .is_date = is_date_format(readstat_variable_get_format(about))};
    next.wanted = next.name && wilks_column_is_wanted(self->reader->options->columns, next.name);
    wk_buffer_add(&self->variables, &next, sizeof next);
    self->variable_count = self->variables.length / sizeof next;
    return settle(self, self->variables.failed);
}

static bool is_listed_number(const survey *self, double value) {
    const wilks_texts missing = self->reader->options->missing;
    for (size_t i = 0; i < missing.count; i++) {
        const char *end = missing.items[i] + strlen(missing.items[i]);
        double listed = NAN;
        if (wk_parse_number(missing.items[i], end, &listed) == end && listed == value) return true;
    }
    return false;
}

static int on_value(int row, readstat_variable_t *about, readstat_value_t value, void *user) {
    survey *self = user;
    const size_t index = (size_t)readstat_variable_get_index(about);
    if (index >= self->variable_count) return READSTAT_HANDLER_ABORT;
    if ((size_t)row >= self->rows && (self->rows = (size_t)row + 1) % 65536 == 0)
        self->status = wk_watch_check(&self->reader->watch, "Reading", self->bytes.at, self->bytes.size, self->error);
    variable *column = (variable *)self->variables.bytes + index;
    if (!column->wanted) return settle(self, false);
    const bool missing = readstat_value_is_missing(value, about);
    if (!column->is_text) {
        double number = missing ? NAN : readstat_double_value(value);
        if (is_listed_number(self, number)) number = NAN;
        wk_buffer_add(&column->values, &number, sizeof number);
        return settle(self, column->values.failed);
    }
    const char *text = missing ? NULL : readstat_string_value(value);
    const wk_span cell = wk_cell_trim((wk_span){text, text ? strlen(text) : 0});
    const bool present = cell.length && !wk_cell_is_listed(&self->reader->notation, cell);
    const int32_t code = present ? wk_intern_add(&column->texts, cell.text, cell.length) : -1;
    wk_buffer_add(&column->values, &code, sizeof code);
    return settle(self, column->values.failed || (present && code < 0));
}

static int on_label(const char *set, readstat_value_t key, const char *text, void *user) {
    survey *self = user;
    const bool is_text = readstat_value_type_class(key) == READSTAT_TYPE_CLASS_STRING;
    const label next = {keep(self, set), keep(self, text), is_text ? keep(self, readstat_string_value(key)) : NULL,
                        is_text ? 0 : readstat_double_value(key), false};
    if (!isnan(next.key) && !self->reader->options->codes) wk_buffer_add(&self->labels, &next, sizeof next);
    self->label_count = self->labels.length / sizeof next;
    return settle(self, self->labels.failed);
}

static wilks_status parse(survey *self, wk_stream *stream, parse_function *function, wilks_error *error) {
    free(self->bytes.bytes);
    WK_TRY(wk_stream_slurp(stream, &self->bytes, error));
    readstat_io_t access = {open_bytes, close_bytes, seek_bytes, read_bytes, no_update, &self->bytes, 0};
    readstat_parser_t parser = {.handlers = {.variable = on_variable, .value = on_value, .value_label = on_label},
                                .io = &access,
                                .input_encoding = self->reader->options->encoding,
                                .output_encoding = "UTF-8"};
    const readstat_error_t result = function(&parser, stream->name, self);
    if (self->status || result == READSTAT_OK) return self->status;
    const bool of_text = result == READSTAT_ERROR_CONVERT_BAD_STRING || result == READSTAT_ERROR_UNSUPPORTED_CHARSET;
    return wk_fail(error, WILKS_ERR_DATA, "%s cannot be read: %s; %s", stream->name, readstat_error_message(result),
                   of_text ? "name its text's encoding with --encoding" : "it may be truncated or damaged");
}

/* SAS keeps labels in a catalogue beside the data, under the same name or as formats.sas7bcat. */
static wilks_status parse_catalogue(survey *self, wilks_error *error) {
    const char *file = self->file, *dot = strstr(file, ".sas7bdat"), *slash = strrchr(file, '/');
    if (!dot) return WILKS_OK;
    wk_arena *arena = &self->reader->arena;
    const char *path = wk_arena_format(arena, "%.*s.sas7bcat", (int)(dot - file), file);
    if (path && access(path, R_OK))
        path = wk_arena_format(arena, "%.*sformats.sas7bcat", slash ? (int)(slash + 1 - file) : 0, file);
    if (!path) return wk_out_of_memory(error);
    if (access(path, R_OK)) return WILKS_OK;
    wk_stream *stream;
    WK_TRY(wk_stream_open(path, &self->reader->watch, &stream, error));
    const wilks_status status = parse(self, stream, readstat_parse_sas7bcat, error);
    wk_stream_close(stream);
    return status;
}

static int by_set_and_key(const void *a, const void *b) {
    const label *x = a, *y = b;
    const int order = strcmp(x->set, y->set);
    if (order || !x->text_key != !y->text_key) return order ? order : x->text_key ? 1 : -1;
    return x->text_key ? strcmp(x->text_key, y->text_key) : (x->key > y->key) - (x->key < y->key);
}

static label *label_of(const survey *self, const variable *column, double key, const char *text_key) {
    const label wanted = {.set = column->label_set, .text_key = text_key, .key = key};
    if (!self->label_count || !*column->label_set || isnan(key)) return NULL;
    return bsearch(&wanted, self->labels.bytes, self->label_count, sizeof wanted, by_set_and_key);
}

static wilks_status make_text(survey *self, variable *from, wk_column *column, wilks_error *error) {
    wk_arena *arena = &self->reader->table->arena;
    int32_t *codes = wk_arena_copy(arena, from->values.bytes, self->rows, sizeof *codes);
    int32_t *recode = wk_new(&self->reader->arena, int32_t, from->texts.count);
    const wilks_texts texts = wk_intern_take(&from->texts, &self->reader->arena);
    if (!codes || !recode || !texts.items) return wk_out_of_memory(error);
    for (size_t code = 0; code < texts.count; code++) {
        const label *found = label_of(self, from, 0, texts.items[code]);
        const char *text = found ? found->text : texts.items[code];
        if ((recode[code] = wk_intern_add(&from->texts, text, strlen(text))) < 0) return wk_out_of_memory(error);
    }
    for (size_t row = 0; row < self->rows; row++)
        if (codes[row] >= 0) codes[row] = recode[codes[row]];
    WK_TRY(wk_column_from_text(&from->texts, codes, self->rows, arena, column, error));
    const wilks_texts as_text = self->reader->options->text;
    if (as_text.count && wilks_column_is_wanted(as_text, column->name)) column->doubt = NULL;
    return WILKS_OK;
}

/* The levels are the labels that are used, in the order of their values. */
static wilks_status make_labelled(survey *self, variable *from, wk_column *column, wilks_error *error) {
    wk_arena *arena = &self->reader->table->arena;
    const label *labels = (const label *)self->labels.bytes;
    int32_t *codes = wk_new(arena, int32_t, self->rows),
            *levels = wk_new(&self->reader->arena, int32_t, self->label_count);
    if (!codes || !levels) return wk_out_of_memory(error);
    for (size_t i = 0; i < self->label_count; i++) {
        if (!labels[i].used) continue;
        const char *text = labels[i].text;
        if (wk_intern_find(&from->texts, text, strlen(text)) >= 0)
            text = wk_arena_format(arena, "%s (%s)", text, wk_numeral_of(labels[i].key, 0).text);
        if (!text || (levels[i] = wk_intern_add(&from->texts, text, strlen(text))) < 0) return wk_out_of_memory(error);
    }
    for (size_t row = 0; row < self->rows; row++) {
        const label *found = label_of(self, from, ((const double *)from->values.bytes)[row], NULL);
        codes[row] = found ? levels[found - labels] : -1;
    }
    column->type = WK_COLUMN_FACTOR, column->data = codes, column->levels = wk_intern_take(&from->texts, arena);
    return column->levels.items ? WILKS_OK : wk_out_of_memory(error);
}

/* Numbers that all have labels are categories. A label on the end of a scale changes nothing, but one on a value far
 * from the rest, such as 99 for "refused", is likely an undeclared code for missing. */
static wilks_status make_numbers(survey *self, variable *from, wk_column *column, wilks_error *error) {
    wilks_table *table = self->reader->table;
    const double *values = (const double *)from->values.bytes;
    label *labels = (label *)self->labels.bytes;
    for (size_t i = 0; i < self->label_count; i++) labels[i].used = false;
    double least = INFINITY, greatest = -INFINITY;
    bool labelled = false;
    for (size_t row = 0; row < self->rows; row++) {
        label *found = label_of(self, from, values[row], NULL);
        if (found)
            labelled = found->used = true;
        else
            least = fmin(least, values[row]), greatest = fmax(greatest, values[row]);
    }
    if (labelled && least > greatest) return make_labelled(self, from, column, error);
    for (size_t i = 0; i < self->label_count; i++) {
        const double key = labels[i].key;
        if (!labels[i].used || (key >= least - 1 && key <= greatest + 1 && (key >= 0 || least < 0))) continue;
        const wk_numeral code = wk_numeral_of(key, 0);
        *column = wk_column_refused(
            from->name,
            wk_arena_format(&table->arena,
                            "%s: column \"%s\" holds numbers, but %s is labelled \"%s\"; give --missing %s if "
                            "it means missing, or --codes to use all values as numbers",
                            self->file, from->name, code.text,
                            wk_excerpt_of(labels[i].text, strlen(labels[i].text)).text, code.text));
        return WILKS_OK;
    }
    if (from->is_date)
        wk_table_note(table, "Column \"%s\" holds dates, which are used as the numbers that the file stores.",
                      from->name);
    column->type = WK_COLUMN_NUMBER, column->data = wk_arena_copy(&table->arena, values, self->rows, sizeof *values);
    return WILKS_OK;
}

static wilks_status read_survey(survey *self, wk_stream *stream, wilks_error *error) {
    parse_function *function = parser_for(stream);
    WK_TRY(parse(self, stream, function, error));
    const wk_bytes *all = &self->bytes; /* ReadStat lets a Stata file end within its labels */
    if (*all->bytes == '<' &&
        !memmem(all->bytes + all->size - wk_min(all->size, 64), wk_min(all->size, 64), "</stata_dta>", 12))
        return wk_fail(error, WILKS_ERR_DATA, "%s is truncated; get a whole copy", self->file);
    if (function == readstat_parse_sas7bdat) WK_TRY(parse_catalogue(self, error));
    if (self->label_count) qsort(self->labels.bytes, self->label_count, sizeof(label), by_set_and_key);
    self->reader->table->rows = self->rows;
    for (size_t i = 0; i < self->variable_count; i++) {
        variable *from = (variable *)self->variables.bytes + i;
        wk_column column = {.name = from->name};
        if (from->wanted && from->values.length != self->rows * (from->is_text ? sizeof(int32_t) : sizeof(double)))
            return wk_fail(error, WILKS_ERR_DATA, "%s is damaged: its columns differ in length", self->file);
        if (from->wanted) WK_TRY((from->is_text ? make_text : make_numbers)(self, from, &column, error));
        WK_TRY(wk_table_add(self->reader->table, &column, error));
        free(from->values.bytes);
        from->values = (wk_buffer){0};
    }
    return WILKS_OK;
}

wilks_status wk_read_statistical(wk_reader *reader, wk_stream *stream, wilks_error *error) {
    if (reader->store || !reader->is_last_file)
        return wk_fail(error, WILKS_ERR_ARGUMENT,
                       "%s cannot be read along with other files, since labels may differ; join them first",
                       stream->name);
    survey self = {.reader = reader, .file = stream->name, .error = error};
    const wilks_status status = read_survey(&self, stream, error);
    for (size_t i = 0; i < self.variable_count; i++) {
        variable *column = (variable *)self.variables.bytes + i;
        free(column->values.bytes);
        wk_intern_free(&column->texts);
    }
    free(self.variables.bytes), free(self.labels.bytes), free(self.bytes.bytes);
    return status;
}
