/* Stata, SPSS and SAS files, through ReadStat. One pass finds the variables and their labels. Then each thread parses
 * the file for its own share of the variables, which works alike for every format and every kind of compression. */
#include "read/statistical.h"

#include "base/fold.h"
#include "base/parallel.h"
#include "read/limits.h"

#include <math.h>
#include <readstat.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_SHARES = 8, /* each walks all the rows, so more would gain little */
    NANOSECONDS_PER_BYTE = 4,
    ROWS_BETWEEN_CHECKS = 1 << 16,
    TRANSPORT_RECORD = 80,
};

typedef readstat_error_t parse_function(readstat_parser_t *parser, const char *path, void *user);

typedef struct pass {
    wk_stored_file *file;
    parse_function *function;
    const char *name;
    wk_bytes bytes;
    size_t share, rows, row_size;
    bool ran_out;
    wilks_status status;
    wilks_error *error;
} pass;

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

static int open_bytes(const char *path, void *user) { return (void)path, (void)user, 0; }
static int close_bytes(void *user) { return (void)user, 0; }

/* An old Stata file ends where the length of one more table of labels would be. */
static ssize_t read_bytes(void *to, size_t size, void *user) {
    pass *self = user;
    const size_t got = wk_bytes_read(&self->bytes, to, size);
    self->ran_out |= got < size && (got || size > sizeof(int32_t));
    return (ssize_t)got;
}

static readstat_off_t seek_bytes(readstat_off_t offset, readstat_io_flags_t origin, void *user) {
    wk_bytes *bytes = &((pass *)user)->bytes;
    const int whence = origin == READSTAT_SEEK_SET ? SEEK_SET : origin == READSTAT_SEEK_CUR ? SEEK_CUR : SEEK_END;
    return wk_bytes_seek(bytes, offset, whence) ? (readstat_off_t)bytes->at : -1;
}

static readstat_error_t no_update(long size, readstat_progress_handler handler, void *user, void *io_user) {
    return (void)size, (void)handler, (void)user, (void)io_user, READSTAT_OK;
}

static int settle(pass *self, bool failed) {
    if (failed) self->status = wk_out_of_memory(self->error);
    return self->status ? READSTAT_HANDLER_ABORT : READSTAT_HANDLER_OK;
}

static const char *keep(wk_arena *arena, const char *text) { return wk_arena_format(arena, "%s", text ? text : ""); }

static bool is_date_format(const char *format) {
    static const char *const starts[] = {"%t",    "%-t",   "%d",     "DATE",   "ADATE",
                                         "EDATE", "SDATE", "DDMMYY", "MMDDYY", "YYMMDD"};
    for (size_t i = 0; format && i < WK_COUNT(starts); i++)
        if (!strncmp(format, starts[i], strlen(starts[i]))) return true;
    return false;
}

static int on_variable(int index, readstat_variable_t *about, const char *label_set, void *user) {
    (void)index;
    pass *self = user;
    wk_stored_file *file = self->file;
    wk_arena *arena = &file->reader->table->arena;
    if (file->variable_count == WK_MOST_COLUMNS) {
        self->status = wk_fail(self->error, WILKS_ERR_LIMIT, "%s has more than %d columns, which is the limit",
                               self->name, WK_MOST_COLUMNS);
        return READSTAT_HANDLER_ABORT;
    }
    const char *name = keep(arena, readstat_variable_get_name(about)), *set = keep(arena, label_set);
    wk_stored_variable *all = wk_arena_grow(arena, file->variables, file->variable_count, sizeof *all);
    if (arena->failed) return settle(self, true);
    self->row_size += readstat_variable_get_storage_width(about);
    (file->variables = all)[file->variable_count++] =
        (wk_stored_variable){.name = name,
                             .label_set = set,
                             .wanted = wilks_column_is_wanted(file->reader->options->columns, name),
                             .as_text = wk_is_asked_as_text(file->reader->options, name),
                             .is_text = readstat_variable_get_type_class(about) == READSTAT_TYPE_CLASS_STRING,
                             .is_date = is_date_format(readstat_variable_get_format(about)),
                             .has_missing_codes = readstat_variable_get_missing_ranges_count(about) > 0};
    return READSTAT_HANDLER_OK;
}

static int on_label(const char *set, readstat_value_t key, const char *text, void *user) {
    wk_stored_file *file = ((pass *)user)->file;
    wk_arena *arena = &file->reader->arena;
    const bool is_text = readstat_value_type_class(key) == READSTAT_TYPE_CLASS_STRING;
    const double number = is_text ? 0 : readstat_double_value(key);
    if (isnan(number) || file->reader->options->codes) return READSTAT_HANDLER_OK;
    const wk_label next = {keep(arena, set), keep(arena, text),
                           is_text ? keep(arena, readstat_string_value(key)) : NULL, number, false};
    wk_label *all = wk_arena_grow(arena, file->labels, file->label_count, sizeof *all);
    if (!arena->failed) (file->labels = all)[file->label_count++] = next;
    return settle(user, arena->failed);
}

/* The first share always has the first variable, by which it counts the rows. */
static int choose_variable(int index, readstat_variable_t *about, const char *label_set, void *user) {
    (void)about, (void)label_set;
    const pass *self = user;
    if ((size_t)index >= self->file->variable_count) return READSTAT_HANDLER_ABORT;
    const wk_stored_variable *variable = &self->file->variables[index];
    return (variable->wanted || !index) && variable->share == self->share ? READSTAT_HANDLER_OK
                                                                          : READSTAT_HANDLER_SKIP_VARIABLE;
}

static bool add_text(const wk_notation *notation, wk_stored_variable *variable, const char *text) {
    const wk_span cell = wk_cell_trim((wk_span){text, text ? strlen(text) : 0});
    int32_t code = -1;
    if (cell.length && !wk_cell_is_listed(notation, cell) &&
        (variable->as_text || !wk_is_missing(cell.text, cell.length)) &&
        (code = wk_intern_add(&variable->texts, cell.text, cell.length)) < 0)
        return false;
    wk_buffer_add(&variable->values, &code, sizeof code);
    return !variable->values.failed;
}

/* Stata's usual type has single precision, in which a code such as -99.9 is not the double of that name. */
static bool is_listed_float(const wk_notation *notation, float number) {
    for (size_t i = 0; i < notation->missing_number_count; i++)
        if ((float)notation->missing_numbers[i] == number) return true;
    return false;
}

static bool add_number(const wk_notation *notation, wk_buffer *values, double number) {
    if (wk_number_is_listed(notation, number)) number = NAN;
    if (values->length + sizeof number >= values->capacity)
        return wk_buffer_add(values, &number, sizeof number), !values->failed;
    memcpy(values->bytes + values->length, &number, sizeof number); /* a call would take as long as the parsing */
    values->length += sizeof number;
    return true;
}

static int on_value(int row, readstat_variable_t *about, readstat_value_t value, void *user) {
    pass *self = user;
    wk_reader *reader = self->file->reader;
    if ((size_t)about->index >= self->file->variable_count) return READSTAT_HANDLER_ABORT;
    if ((size_t)row >= self->rows && (self->rows = (size_t)row + 1) % ROWS_BETWEEN_CHECKS == 0)
        self->status = wk_watch_check(&reader->watch, "Reading", self->bytes.at, self->bytes.size, self->error);
    wk_stored_variable *variable = &self->file->variables[about->index];
    if (!variable->wanted || variable->share != self->share) return settle(self, false);
    const bool missing =
        value.is_system_missing || value.is_tagged_missing ||
        (value.type == READSTAT_TYPE_FLOAT && is_listed_float(&reader->notation, value.v.float_value)) ||
        (variable->has_missing_codes && readstat_value_is_defined_missing(value, about));
    if (variable->is_text)
        return settle(self, !add_text(&reader->notation, variable, missing ? NULL : value.v.string_value));
    const double number = missing                              ? NAN
                          : value.type == READSTAT_TYPE_DOUBLE ? value.v.double_value
                                                               : readstat_double_value(value);
    return settle(self, !add_number(&reader->notation, &variable->values, number));
}

static wilks_status parse(pass *self, readstat_callbacks_t handlers, wilks_error *error) {
    readstat_io_t access = {open_bytes, close_bytes, seek_bytes, read_bytes, no_update, self, 0};
    readstat_parser_t parser = {.handlers = handlers,
                                .io = &access,
                                .input_encoding = self->file->reader->options->encoding,
                                .output_encoding = "UTF-8"};
    self->bytes.at = 0, self->error = error;
    const readstat_error_t result = self->function(&parser, self->name, self);
    if (self->status || result == READSTAT_OK) return self->status;
    const bool of_text = result == READSTAT_ERROR_CONVERT_BAD_STRING || result == READSTAT_ERROR_UNSUPPORTED_CHARSET;
    return wk_fail(error, WILKS_ERR_DATA, "%s cannot be read: %s; %s", self->name, readstat_error_message(result),
                   of_text ? "name its text's encoding with --encoding" : "it may be truncated or damaged");
}

static wilks_status read_share(void *whole, size_t share, size_t worker, wilks_error *error) {
    (void)worker;
    pass own = *(const pass *)whole;
    own.share = share;
    WK_TRY(parse(&own, (readstat_callbacks_t){.variable = choose_variable, .value = on_value}, error));
    if (!share) own.file->rows = own.rows;
    return WILKS_OK;
}

static wilks_status read_values(pass *whole, wilks_error *error) {
    wk_stored_file *file = whole->file;
    const wilks_context *ctx = file->reader->watch.ctx;
    wk_tasks tasks = {.nanoseconds = NANOSECONDS_PER_BYTE * (double)whole->bytes.size, .job = whole, .run = read_share};
    for (size_t i = 0; i < file->variable_count; i++) tasks.count += file->variables[i].wanted;
    tasks.count = wk_min(wk_tasks_workers(ctx, &tasks), MOST_SHARES);
    for (size_t i = 0, dealt = 0; i < file->variable_count; i++)
        if (file->variables[i].wanted) file->variables[i].share = dealt++ % tasks.count;
    return wk_tasks_run(ctx, &tasks, error);
}

/* SAS keeps labels in a catalogue beside the data, under the same name or as formats.sas7bcat. */
static wilks_status read_catalogue(wk_stored_file *self, wilks_error *error) {
    const char *file = self->name, *dot = strstr(file, ".sas7bdat"), *slash = strrchr(file, '/');
    if (!dot) return WILKS_OK;
    wk_arena *arena = &self->reader->arena;
    const char *path = wk_arena_format(arena, "%.*s.sas7bcat", (int)(dot - file), file);
    if (path && access(path, R_OK))
        path = wk_arena_format(arena, "%.*sformats.sas7bcat", slash ? (int)(slash + 1 - file) : 0, file);
    if (!path) return wk_out_of_memory(error);
    if (access(path, R_OK)) return WILKS_OK;
    wk_stream *stream;
    WK_TRY(wk_stream_open(path, &self->reader->watch, &stream, error));
    pass labels = {.file = self, .function = readstat_parse_sas7bcat, .name = path};
    wilks_status status = wk_stream_slurp(stream, &labels.bytes, error);
    if (!status) status = parse(&labels, (readstat_callbacks_t){.value_label = on_label}, error);
    wk_bytes_free(&labels.bytes);
    wk_stream_close(stream);
    return status;
}

/* A transport file states no count of rows. It has whole records, and only blanks after its last row. */
static bool transport_is_whole(const wk_bytes *all, size_t row_size) {
    static const char before_rows[] = "HEADER RECORD*******OBS";
    const char *header = memmem(all->bytes, all->size, before_rows, sizeof before_rows - 1);
    const size_t start = header ? (size_t)(header - all->bytes) + TRANSPORT_RECORD : SIZE_MAX;
    if (all->size % TRANSPORT_RECORD || start > all->size) return false;
    for (size_t left = row_size ? (all->size - start) % row_size : 0; left; left--)
        if (all->bytes[all->size - left] != ' ' && all->bytes[all->size - left]) return false;
    return true;
}

/* ReadStat lets a Stata file end within its labels, and a SAS transport file anywhere. */
static bool is_whole(const pass *whole) {
    const wk_bytes *all = &whole->bytes;
    const size_t tail = wk_min(all->size, 64);
    if (whole->function == readstat_parse_xport) return transport_is_whole(all, whole->row_size);
    if (whole->function != readstat_parse_dta) return true;
    if (*all->bytes != '<') return !whole->ran_out;
    return memmem(all->bytes + all->size - tail, tail, "</stata_dta>", 12);
}

static wilks_status read_stored(pass *whole, wk_stream *stream, wilks_error *error) {
    WK_TRY(wk_stream_slurp(stream, &whole->bytes, error));
    WK_TRY(parse(whole, (readstat_callbacks_t){.variable = on_variable, .value_label = on_label}, error));
    if (!is_whole(whole)) return wk_fail(error, WILKS_ERR_DATA, "%s is truncated; get a whole copy", whole->name);
    if (whole->function == readstat_parse_sas7bdat) WK_TRY(read_catalogue(whole->file, error));
    return read_values(whole, error);
}

static void release(void *held) {
    const wk_stored_file *file = held;
    for (size_t i = 0; i < file->variable_count; i++) {
        free(file->variables[i].values.bytes);
        wk_intern_free(&file->variables[i].texts);
    }
}

wilks_status wk_read_statistical(wk_reader *reader, wk_stream *stream, wilks_error *error) {
    const wilks_read_options *options = reader->options;
    if (reader->store || !reader->is_last_file)
        return wk_fail(error, WILKS_ERR_ARGUMENT,
                       "%s cannot be read along with other files, since labels may differ; join them first",
                       stream->name);
    if (options->skip || options->skip_after || options->skip_last || options->no_header || options->names)
        return wk_fail(error, WILKS_ERR_ARGUMENT,
                       "%s lists its own columns and rows; leave out --skip, --skip-after, --skip-last, --no-header "
                       "and --names, which are for text and sheets",
                       stream->name);
    wk_stored_file *file = wk_new(&reader->table->arena, wk_stored_file, 1);
    if (!file) return wk_out_of_memory(error);
    *file = (wk_stored_file){.reader = reader, .name = stream->name};
    wilks_table_on_free(reader->table, release, file);
    pass whole = {.file = file, .function = parser_for(stream), .name = stream->name};
    const wilks_status status = read_stored(&whole, stream, error);
    wk_bytes_free(&whole.bytes);
    WK_TRY(status);
    WK_TRY(wk_apply_labels(file, error));
    return wk_check_text_option(reader, error);
}
