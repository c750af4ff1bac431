/* A zip archive of XML parts, as a workbook is. */
#ifndef WK_READ_PACKAGE_H
#define WK_READ_PACKAGE_H

#include "read/stream.h"

/* Names come without their namespace prefix. `end` gets the text since the last tag. Either may be NULL. */
typedef struct wk_xml_handler {
    wilks_status (*start)(void *user, const char *name, const char **attributes, wilks_error *error);
    wilks_status (*end)(void *user, const char *name, const char *text, wilks_error *error);
    void *user;
} wk_xml_handler;

typedef struct wk_package wk_package;

wilks_status wk_package_open(wk_stream *stream, wk_package **out, wilks_error *error);
void wk_package_close(wk_package *package);

bool wk_package_has(wk_package *package, const char *part);

/* One part at a time: begin it, then step until it is done; or parse it whole. */
wilks_status wk_package_begin(wk_package *package, const char *part, wk_xml_handler handler, wilks_error *error);
wilks_status wk_package_step(wk_package *package, bool *done, wilks_error *error);
wilks_status wk_package_parse(wk_package *package, const char *part, wk_xml_handler handler, wilks_error *error);

/* Counts bytes made from the archive against the limit on expansion. */
wilks_status wk_package_charge(wk_package *package, size_t bytes, wilks_error *error);
wilks_status wk_package_damaged(const wk_package *package, const char *reason, wilks_error *error);

/* "" when absent. */
const char *wk_xml_attribute(const char **attributes, const char *name);

#endif
