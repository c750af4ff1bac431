/* A sheet of an xlsx workbook (ECMA-376) as a stream of delimited text, so that it meets the same checks as any file.
 */
#include "base/fold.h"
#include "base/text.h"
#include "read/package.h"
#include "read/reader.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_ROWS = 1 << 20, MOST_COLUMNS = 1 << 14, FIRST_CUSTOM_FORMAT = 164, MOST_FORMATS = 1 << 16 };

typedef struct workbook {
    wk_stream stream;
    wk_package *package;
    wk_arena arena;

    const char *wanted;                /* sheet */
    const char *sheet_name, *sheet_id; /* of the one chosen */
    const char *sheet_part, *strings_part, *styles_part;
    wk_buffer sheet_names;
    size_t sheet_count;
    bool named, from_1904;

    wk_buffer strings, string_ends; /* the shared ones, each as a cell, and a size_t for where each ends */
    bool date_formats[MOST_FORMATS], in_cell_styles, in_phonetics;
    wk_buffer date_styles; /* a bool for each */

    size_t row, column, style, lines, commas;
    char type;
    bool has_formula, has_value, done;
    wk_buffer inline_text, pending;
    size_t given; /* of `pending` */
} workbook;

static bool is(const char *a, const char *b) { return *a == *b && !strcmp(a, b); }
static size_t whole_number(const char *text) { return strtoull(text, NULL, 10); }

static wilks_status start_in_book(void *user, const char *name, const char **attributes, wilks_error *error) {
    workbook *self = user;
    if (is(name, "workbookPr")) self->from_1904 = strpbrk(wk_xml_attribute(attributes, "date1904"), "1t");
    if (!is(name, "sheet")) return WILKS_OK;
    const char *title = wk_xml_attribute(attributes, "name"), *state = wk_xml_attribute(attributes, "state");
    wk_buffer_format(&self->sheet_names, "%s\"%s\"", self->sheet_count++ ? ", " : "",
                     wk_excerpt_of(title, strlen(title)).text);
    const bool named = self->wanted && wk_same_ignoring_case(self->wanted, title);
    const bool numbered = self->wanted && !self->wanted[strspn(self->wanted, "0123456789")] &&
                          whole_number(self->wanted) == self->sheet_count;
    if (!self->named &&
        (named || numbered || (!self->wanted && !self->sheet_id && (!*state || is(state, "visible"))))) {
        self->named = named;
        self->sheet_name = wk_arena_format(&self->arena, "%s", wk_excerpt_of(title, strlen(title)).text);
        self->sheet_id = wk_arena_format(&self->arena, "%s", wk_xml_attribute(attributes, "id"));
    }
    return self->arena.failed || self->sheet_names.failed ? wk_out_of_memory(error) : WILKS_OK;
}

static wilks_status start_in_relations(void *user, const char *name, const char **attributes, wilks_error *error) {
    workbook *self = user;
    const char *type = strrchr(wk_xml_attribute(attributes, "Type"), '/'),
               *target = wk_xml_attribute(attributes, "Target");
    if (!is(name, "Relationship") || !type) return WILKS_OK;
    const char **part = is(wk_xml_attribute(attributes, "Id"), self->sheet_id) ? &self->sheet_part
                        : is(type, "/sharedStrings")                           ? &self->strings_part
                        : is(type, "/styles")                                  ? &self->styles_part
                                                                               : NULL;
    if (part) *part = wk_arena_format(&self->arena, "%s%s", *target == '/' ? "" : "xl/", target + (*target == '/'));
    return self->arena.failed ? wk_out_of_memory(error) : WILKS_OK;
}

/* A line break becomes a space, so that line numbers are the sheet's row numbers. */
static void add_quoted(wk_buffer *to, const char *text) {
    for (size_t run; *text; text += run) {
        if ((run = strcspn(text, "\"\r\n_")))
            wk_buffer_add(to, text, run);
        else if (!strncmp(text, "_x000D_", 7))
            run = 7;
        else
            run = 1, wk_buffer_text(to, *text == '"' ? "\"\"" : *text == '_' ? "_" : " ");
    }
}

static wilks_status start_in_strings(void *user, const char *name, const char **attributes, wilks_error *error) {
    (void)attributes, (void)error;
    ((workbook *)user)->in_phonetics |= is(name, "rPh");
    return WILKS_OK;
}

static void end_of_text(workbook *self, const char *name, const char *text, wk_buffer *to) {
    self->in_phonetics &= !is(name, "rPh");
    if (is(name, "t") && !self->in_phonetics) add_quoted(to, text);
}

static wilks_status end_in_strings(void *user, const char *name, const char *text, wilks_error *error) {
    workbook *self = user;
    end_of_text(self, name, text, &self->strings);
    if (is(name, "si")) wk_buffer_add(&self->string_ends, &self->strings.length, sizeof(size_t));
    return self->strings.failed || self->string_ends.failed ? wk_out_of_memory(error) : WILKS_OK;
}

/* Whether a number format has a day, month, year or time, apart from its literal text and its colours. */
static bool is_date_format(const char *code) {
    for (; *code; code++) {
        const char *close = *code == '"' || *code == '[' ? strchr(code + 1, *code == '"' ? '"' : ']') : NULL;
        if (close)
            code = close;
        else if (strchr("\\_*", *code) && code[1])
            code++;
        else if (strchr("dmyhsDMYHS", *code))
            return true;
    }
    return false;
}

static bool is_built_in_date(size_t id) {
    return (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 45 && id <= 47) || (id >= 50 && id <= 58);
}

static wilks_status start_in_styles(void *user, const char *name, const char **attributes, wilks_error *error) {
    workbook *self = user;
    const size_t id = whole_number(wk_xml_attribute(attributes, "numFmtId")) % MOST_FORMATS;
    if (is(name, "numFmt") && !self->date_styles.length)
        self->date_formats[id] = is_date_format(wk_xml_attribute(attributes, "formatCode"));
    if (is(name, "cellXfs") || is(name, "cellStyleXfs")) self->in_cell_styles = is(name, "cellXfs");
    if (is(name, "xf") && self->in_cell_styles)
        wk_buffer_add(&self->date_styles, &self->date_formats[id], sizeof(bool));
    return self->date_styles.failed ? wk_out_of_memory(error) : WILKS_OK;
}

static wilks_status put(workbook *self, const char *text, size_t length, wilks_error *error) {
    wk_buffer_add(&self->pending, text, length);
    return self->pending.failed ? wk_out_of_memory(error) : wk_package_charge(self->package, length, error);
}

/* Line ends and commas wait for a value, since a sheet may format a million empty rows. */
static wilks_status emit(workbook *self, const char *text, size_t length, wilks_error *error) {
    for (; self->lines + 1 < self->row; self->lines++, self->commas = 0) WK_TRY(put(self, "\n", 1, error));
    for (; self->commas + 1 < self->column; self->commas++) WK_TRY(put(self, ",", 1, error));
    return put(self, text, length, error);
}

static wilks_status advance(const workbook *self, size_t *at, size_t to, size_t limit, wilks_error *error) {
    if (!to) to = *at + 1;
    if (to <= *at || to > limit) return wk_package_damaged(self->package, "its cells are out of order", error);
    *at = to;
    return WILKS_OK;
}

static wilks_status start_in_sheet(void *user, const char *name, const char **attributes, wilks_error *error) {
    workbook *self = user;
    if (is(name, "row")) {
        self->column = 0;
        return advance(self, &self->row, whole_number(wk_xml_attribute(attributes, "r")), MOST_ROWS, error);
    }
    self->has_formula |= is(name, "f");
    if (!is(name, "c")) return start_in_strings(user, name, attributes, error);
    size_t column = 0;
    for (const char *at = wk_xml_attribute(attributes, "r"); *at >= 'A' && *at <= 'Z' && column <= MOST_COLUMNS; at++)
        column = 26 * column + (size_t)(*at - 'A' + 1);
    const char *type = wk_xml_attribute(attributes, "t");
    self->type = is(type, "str") ? 't' : *type ? *type : 'n';
    self->style = whole_number(wk_xml_attribute(attributes, "s"));
    self->has_formula = self->has_value = false, self->inline_text.length = 0;
    return advance(self, &self->column, column, MOST_COLUMNS, error);
}

static wilks_status emit_quoted(workbook *self, const char *text, size_t length, wilks_error *error) {
    WK_TRY(emit(self, "\"", 1, error));
    WK_TRY(emit(self, text, length, error));
    return emit(self, "\"", 1, error);
}

static wilks_status emit_shared(workbook *self, size_t index, wilks_error *error) {
    const size_t *ends = (const size_t *)self->string_ends.bytes;
    if (index >= self->string_ends.length / sizeof *ends)
        return wk_package_damaged(self->package, "a cell refers to text that is absent", error);
    const size_t begin = index ? ends[index - 1] : 0;
    return ends[index] > begin ? emit_quoted(self, self->strings.bytes + begin, ends[index] - begin, error) : WILKS_OK;
}

static wilks_status emit_number(workbook *self, const char *text, wilks_error *error) {
    const char *end = text + strlen(text);
    double days;
    if (wk_parse_number(text, end, &days) != end)
        return wk_package_damaged(self->package, "a number is malformed", error);
    if (self->style >= self->date_styles.length || !self->date_styles.bytes[self->style] || !(fabs(days) < 3e6))
        return emit(self, text, (size_t)(end - text), error);
    const time_t seconds = (time_t)llround((days - (self->from_1904 ? 24107 : 25569)) * 86400);
    struct tm when;
    char date[32];
    const char *format = days < 1 ? "%H:%M:%S" : seconds % 86400 ? "%Y-%m-%d %H:%M:%S" : "%Y-%m-%d";
    return emit(self, date, strftime(date, sizeof date, format, gmtime_r(&seconds, &when)), error);
}

static wilks_status end_in_sheet(void *user, const char *name, const char *text, wilks_error *error) {
    workbook *self = user;
    wk_buffer *words = &self->inline_text;
    if (is(name, "v") && (*text || self->type == 't') && !self->has_value) {
        self->has_value = true;
        if (self->type == 'n') return emit_number(self, text, error);
        if (self->type == 's') return emit_shared(self, whole_number(text), error);
        add_quoted(words, self->type != 'b' ? text : *text == '0' || *text == 'f' ? "FALSE" : "TRUE");
    }
    end_of_text(self, name, text, words);
    if (!is(name, "c")) return WILKS_OK;
    if (self->has_formula && !self->has_value) wk_buffer_text(words, "#UNCALCULATED!");
    if (words->failed) return wk_out_of_memory(error);
    return words->length ? emit_quoted(self, words->bytes, words->length, error) : WILKS_OK;
}

static wilks_status read_sheet(wk_stream *stream, char *to, size_t room, size_t *got, wilks_error *error) {
    workbook *self = (workbook *)stream;
    if (self->given == self->pending.length) self->given = self->pending.length = 0;
    while (!self->pending.length && !self->done) WK_TRY(wk_package_step(self->package, &self->done, error));
    if ((*got = wk_min(room, self->pending.length - self->given))) memcpy(to, self->pending.bytes + self->given, *got);
    self->given += *got;
    return WILKS_OK;
}

static void release(wk_stream *stream) {
    workbook *self = (workbook *)stream;
    const wk_buffer buffers[] = {self->sheet_names, self->strings,     self->string_ends,
                                 self->date_styles, self->inline_text, self->pending};
    for (size_t i = 0; i < WK_COUNT(buffers); i++) free(buffers[i].bytes);
    wk_package_close(self->package);
    wk_arena_free(&self->arena);
}

static wilks_status choose_sheet(workbook *self, wilks_table *table, wilks_error *error) {
    const char *file = self->stream.name;
    if (!wk_package_has(self->package, "xl/workbook.xml"))
        return wk_fail(error, WILKS_ERR_DATA,
                       "%s is a zip archive, but not an xlsx workbook; unzip it, or save it as "
                       "xlsx or as CSV",
                       file);
    WK_TRY(wk_package_parse(self->package, "xl/workbook.xml", (wk_xml_handler){start_in_book, NULL, self}, error));
    if (!self->sheet_count) return wk_package_damaged(self->package, "it has no sheet", error);
    if (!self->sheet_id)
        return wk_fail(error, WILKS_ERR_DATA, "%s has no %ssheet \"%s\"; give --sheet with one of %s", file,
                       self->wanted ? "" : "visible ", self->wanted ? self->wanted : "", self->sheet_names.bytes);
    if (!self->wanted && self->sheet_count > 1)
        wk_table_note(table, "Sheet \"%s\" was read, of %zu; --sheet chooses another.", self->sheet_name,
                      self->sheet_count);
    const wk_xml_handler relations = {start_in_relations, NULL, self};
    WK_TRY(wk_package_parse(self->package, "xl/_rels/workbook.xml.rels", relations, error));
    return self->sheet_part ? WILKS_OK : wk_package_damaged(self->package, "the sheet is absent", error);
}

wilks_status wk_stream_sheet(wk_stream **stream, const char *sheet, wilks_table *table, wilks_error *error) {
    workbook *self = wk_stream_wrap(stream, sizeof *self);
    if (!self) return wk_out_of_memory(error);
    self->stream.read = read_sheet, self->stream.release = release;
    self->wanted = sheet;
    for (size_t id = 0; id < FIRST_CUSTOM_FORMAT; id++) self->date_formats[id] = is_built_in_date(id);
    WK_TRY(wk_package_open(self->stream.source, &self->package, error));
    WK_TRY(choose_sheet(self, table, error));
    const wk_xml_handler strings = {start_in_strings, end_in_strings, self}, styles = {start_in_styles, NULL, self};
    if (self->strings_part) WK_TRY(wk_package_parse(self->package, self->strings_part, strings, error));
    if (self->styles_part) WK_TRY(wk_package_parse(self->package, self->styles_part, styles, error));
    return wk_package_begin(self->package, self->sheet_part, (wk_xml_handler){start_in_sheet, end_in_sheet, self},
                            error);
}
