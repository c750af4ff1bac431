#include "read/package.h"

#include "base/buffer.h"
#include "read/limits.h"

#include <expat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unzip.h>

enum { MOST_DEPTH = 256, IGNORE_CASE = 2 };

struct wk_package {
    const char *name;
    wk_bytes file;
    uint64_t unpacked;
    unzFile archive;

    XML_Parser parser;
    wk_xml_handler handler;
    wk_buffer text;
    size_t depth, unheard; /* bytes since the parser last reported anything */
    wilks_status status;
    wilks_error *error;
};

static voidpf open_bytes(voidpf file, const void *name, int mode) { return (void)name, (void)mode, file; }
static int do_nothing(voidpf opaque, voidpf file) { return (void)opaque, (void)file, 0; }
static ZPOS64_T tell_bytes(voidpf opaque, voidpf file) { return (void)opaque, ((wk_bytes *)file)->at; }

static uLong read_bytes(voidpf opaque, voidpf file, void *to, uLong size) {
    return (void)opaque, wk_bytes_read(file, to, size);
}

static long seek_bytes(voidpf opaque, voidpf file, ZPOS64_T offset, int origin) {
    (void)opaque;
    const int whence = origin == ZLIB_FILEFUNC_SEEK_SET   ? SEEK_SET
                       : origin == ZLIB_FILEFUNC_SEEK_CUR ? SEEK_CUR
                                                          : SEEK_END;
    return wk_bytes_seek(file, (int64_t)offset, whence) ? 0 : -1;
}

wilks_status wk_package_damaged(const wk_package *package, const char *reason, wilks_error *error) {
    return wk_fail(error, WILKS_ERR_DATA, "%s is not a readable xlsx workbook: %s; save it again as xlsx or as CSV",
                   package->name, reason);
}

wilks_status wk_package_open(wk_stream *stream, wk_package **out, wilks_error *error) {
    wk_package *self = *out = calloc(1, sizeof *self);
    if (!self) return wk_out_of_memory(error);
    self->name = stream->name;
    WK_TRY(wk_stream_slurp(stream, &self->file, error));
    zlib_filefunc64_def access = {open_bytes, read_bytes, NULL,       tell_bytes,
                                  seek_bytes, do_nothing, do_nothing, &self->file};
    self->archive = unzOpen2_64("", &access);
    return self->archive ? WILKS_OK : wk_package_damaged(self, "it is truncated or damaged", error);
}

void wk_package_close(wk_package *package) {
    if (!package) return;
    if (package->archive) unzClose(package->archive);
    XML_ParserFree(package->parser);
    free(package->text.bytes), free(package->file.bytes), free(package);
}

bool wk_package_has(wk_package *package, const char *part) {
    return unzLocateFile(package->archive, part, IGNORE_CASE) == UNZ_OK;
}

wilks_status wk_package_charge(wk_package *package, size_t bytes, wilks_error *error) {
    return wk_check_expansion(package->name, package->file.size, package->unpacked += bytes, error);
}

static const char *local_name(const char *name) {
    for (const char *at = name; *at; at++)
        if (*at == ':') name = at + 1;
    return name;
}

const char *wk_xml_attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (!strcmp(local_name(*attributes), name)) return attributes[1];
    return "";
}

static void settle(wk_package *self, wilks_status status) {
    self->unheard = 0;
    if ((self->status = status)) XML_StopParser(self->parser, XML_FALSE);
}

static void on_start(void *user, const char *name, const char **attributes) {
    wk_package *self = user;
    if (self->status) return;
    self->text.length = 0;
    settle(self, ++self->depth > MOST_DEPTH ? wk_package_damaged(self, "its XML is nested too deeply", self->error)
                 : self->handler.start
                     ? self->handler.start(self->handler.user, local_name(name), attributes, self->error)
                     : WILKS_OK);
}

static void on_end(void *user, const char *name) {
    wk_package *self = user;
    const char *text = self->text.length ? self->text.bytes : "";
    if (!self->status && self->handler.end)
        settle(self, self->handler.end(self->handler.user, local_name(name), text, self->error));
    self->depth--, self->text.length = 0;
}

static void on_text(void *user, const char *text, int length) {
    wk_package *self = user;
    if (self->status) return;
    wk_buffer_add(&self->text, text, (size_t)length);
    settle(self, self->text.failed ? wk_out_of_memory(self->error)
                 : self->text.length > WK_LONGEST_TEXT
                     ? wk_package_damaged(self, "a cell is over 1 MB long", self->error)
                     : WILKS_OK);
}

static void on_doctype(void *user, const char *name, const char *system, const char *public, int has_subset) {
    (void)name, (void)system, (void)public, (void)has_subset;
    wk_package *self = user;
    settle(self, wk_package_damaged(self, "it declares a document type, which no workbook does", self->error));
}

wilks_status wk_package_begin(wk_package *package, const char *part, wk_xml_handler handler, wilks_error *error) {
    if (!wk_package_has(package, part)) return wk_package_damaged(package, "a part is absent", error);
    if (unzOpenCurrentFile(package->archive) != UNZ_OK)
        return wk_package_damaged(package, "a part cannot be unpacked", error);
    XML_ParserFree(package->parser);
    if (!(package->parser = XML_ParserCreate(NULL))) return wk_out_of_memory(error);
    XML_SetUserData(package->parser, package);
    XML_SetElementHandler(package->parser, on_start, on_end);
    XML_SetCharacterDataHandler(package->parser, on_text);
    XML_SetStartDoctypeDeclHandler(package->parser, on_doctype);
    package->handler = handler, package->depth = 0;
    return WILKS_OK;
}

wilks_status wk_package_step(wk_package *package, bool *done, wilks_error *error) {
    char piece[32768];
    const int size = unzReadCurrentFile(package->archive, piece, sizeof piece);
    *done = size <= 0;
    if (size < 0 || (*done && unzCloseCurrentFile(package->archive) != UNZ_OK))
        return wk_package_damaged(package, "its compressed data are damaged", error);
    WK_TRY(wk_package_charge(package, (size_t)size, error));
    if ((package->unheard += (size_t)size) > WK_LONGEST_TEXT)
        return wk_package_damaged(package, "a tag is too long", error);
    package->error = error;
    if (XML_Parse(package->parser, piece, size, *done) == XML_STATUS_OK || package->status) return package->status;
    const enum XML_Error code = XML_GetErrorCode(package->parser);
    return code == XML_ERROR_NO_MEMORY ? wk_out_of_memory(error)
                                       : wk_package_damaged(package, XML_ErrorString(code), error);
}

wilks_status wk_package_parse(wk_package *package, const char *part, wk_xml_handler handler, wilks_error *error) {
    WK_TRY(wk_package_begin(package, part, handler, error));
    for (bool done = false; !done;) WK_TRY(wk_package_step(package, &done, error));
    return WILKS_OK;
}
