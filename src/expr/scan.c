#include "expr/scan.h"

#include <utf8proc.h>

/* The bytes of a character outside ASCII whose category is in the range; else 0. */
static size_t wide_character(const char *text, utf8proc_category_t first, utf8proc_category_t last) {
    if (!(*text & 0x80)) return 0;
    utf8proc_int32_t code;
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
    if (length < 0) return 0;
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= first && category <= last ? (size_t)length : 0;
}

static size_t name_character(const char *text) {
    const char c = *text;
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || wk_is_digit(c) || c == '.' || c == '_') return 1;
    return wide_character(text, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NO); /* letters, marks and numbers */
}

static size_t space_character(const char *text) {
    if (*text == ' ' || (*text >= '\t' && *text <= '\r')) return 1;
    return wide_character(text, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

size_t wk_scan_spaces(const char *text) {
    size_t length = 0;
    for (size_t step; (step = space_character(text + length));) length += step;
    return length;
}

size_t wk_scan_name(const char *text) {
    if (wk_is_digit(text[text[0] == '.'])) return 0;
    size_t length = 0;
    for (size_t step; (step = name_character(text + length));) length += step;
    return length;
}

size_t wk_scan_known(const char *text, const char *known) {
    const char *at = text;
    bool in_word = false;
    while (*known) {
        if (!in_word || !name_character(known + wk_scan_spaces(known))) {
            known += wk_scan_spaces(known);
            if (!*known) break;
            at += wk_scan_spaces(at);
        }
        in_word = name_character(known);
        do {
            if (*at++ != *known++) return 0;
        } while ((*known & 0xC0) == 0x80);
    }
    return in_word && (name_character(at) || *at == '(') ? 0 : (size_t)(at - text);
}
