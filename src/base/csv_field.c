#include "base/csv_field.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

static bool is_formula(const char *text) {
    if (*text == '\t' || *text == '\r') return true;
    text += strspn(text, " \n");
    if (!*text || !strchr("=+-@", *text)) return false;
    const char *end = text + strlen(text);
    double number = NAN;
    return wk_parse_number(text, end, &number) != end || !isfinite(number);
}

void wk_csv_text(wk_buffer *out, const char *text) {
    if (!text) return;
    /* Semicolons and tabs too: a spreadsheet set to split at them would start a new cell there. */
    const bool quoted = strpbrk(text, ",;\t\"\r\n");
    if (quoted) wk_buffer_text(out, "\"");
    if (is_formula(text)) wk_buffer_text(out, "'");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        wk_buffer_add(out, text, (size_t)(quote - text));
        wk_buffer_text(out, "\"\"");
    }
    wk_buffer_text(out, text);
    if (quoted) wk_buffer_text(out, "\"");
}

char *wk_csv_write_number(char *to, double value) {
    if (isfinite(value)) return wk_write_shortest(to, value);
    return isnan(value) ? to : stpcpy(to, value > 0 ? "Inf" : "-Inf");
}

void wk_csv_number(wk_buffer *out, double value) {
    char text[WK_NUMERAL_ROOM];
    wk_buffer_add(out, text, (size_t)(wk_csv_write_number(text, value) - text));
}
