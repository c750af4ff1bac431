/* Compression, encodings, workbooks and the files of statistical packages. */
#include "base/buffer.h"
#include "support/tables.h"

#include <readstat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#define FOLDER "tests/data/formats/"
#define CLEAN "y: 1.5 2.25 -3 4; x: 10 NA 30 45; g: [a|b|caf\u00e9] b a caf\u00e9 a"
#define GRADE "; grade: [low|mid|high] mid low high low"

static const char plain[] = "y,x,g\n1.5,10,b\n2.25,,a\n-3,30,caf\u00e9\n4,45,a\n";

static void add_packed(wk_buffer *to, bool gzip, const char *text, size_t size) {
    unsigned char packed[1 << 16];
    z_stream z = {.next_in = (Bytef *)text, .avail_in = (uInt)size, .next_out = packed, .avail_out = sizeof packed};
    if (gzip) {
        assert_int_equal(deflateInit2(&z, 6, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY), Z_OK);
        assert_int_equal(deflate(&z, Z_FINISH), Z_STREAM_END);
        deflateEnd(&z);
    } else {
        ZSTD_CCtx *packer = ZSTD_createCCtx();
        ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
        z.total_out = ZSTD_compress2(packer, packed, sizeof packed, text, size);
        ZSTD_freeCCtx(packer);
    }
    wk_buffer_add(to, packed, z.total_out);
}

static const char *text_of(const void *bytes, size_t size, const wilks_read_options *options) {
    return file_text(NULL, temporary_file("data", bytes, size), options);
}

static void compressed_files_are_whole_or_refused(void **state) {
    (void)state;
    for (int gzip = 0; gzip < 2; gzip++) {
        wk_buffer file = {0};
        add_packed(&file, gzip, plain, 20);
        const size_t first_member = file.length;
        add_packed(&file, gzip, plain + 20, strlen(plain) - 20);
        assert_string_equal(text_of(file.bytes, file.length, NULL), CLEAN);
        for (size_t size = first_member + 1; size < file.length; size += 3)
            assert_contains(text_of(file.bytes, size, NULL), "truncated");
        file.bytes[file.length - 10] ^= 1;
        assert_true(*text_of(file.bytes, file.length, NULL) == '!');
        free(file.bytes);
    }
}

static void expansion_has_a_limit(void **state) {
    (void)state;
    static char rows[1 << 20];
    for (size_t i = 0; i < sizeof rows; i++) rows[i] = i % 1024 == 1023 ? '\n' : 'a';
    wk_buffer file = {0};
    for (int i = 0; i < 40; i++) add_packed(&file, false, rows, sizeof rows);
    assert_contains(text_of(file.bytes, file.length, NULL), "expands more than 500 times");
    free(file.bytes);
}

static void encodings_are_named(void **state) {
    (void)state;
    static const char latin[] = "y,x,g\n1.5,10,b\n2.25,,a\n-3,30,caf\xe9\n4,45,a\n";
    char wide[2 * sizeof latin] = "\xff\xfe";
    for (size_t i = 0; latin[i]; i++) wide[2 + 2 * i] = latin[i];
    assert_contains(text_of(latin, strlen(latin), NULL), "line 4");
    assert_string_equal(text_of(latin, strlen(latin), &(wilks_read_options){.encoding = "CP1252"}), CLEAN);
    assert_contains(text_of(wide + 2, sizeof wide - 2, NULL), "--encoding UTF-16");
    assert_string_equal(text_of(wide, sizeof wide, &(wilks_read_options){.encoding = "UTF-16"}), CLEAN);
    assert_contains(text_of("x\n\x81\n", 4, &(wilks_read_options){.encoding = "CP1252"}), "at byte 3");
    assert_contains(text_of("x\n", 2, &(wilks_read_options){.encoding = "klingon"}), "is unknown");
}

static void sheets_are_read_like_text(void **state) {
    (void)state;
    const char *book = FOLDER "book.xlsx";
    assert_string_equal(file_text(NULL, book, NULL), CLEAN);
    assert_contains(file_text(NULL, book, &(wilks_read_options){.sheet = "titled"}), "--skip 2");
    assert_string_equal(file_text(NULL, book, &(wilks_read_options){.sheet = "2", .skip = 2}), CLEAN);
    assert_contains(file_text(NULL, book, &(wilks_read_options){.sheet = "Other"}), "\"Data\", \"Titled\", \"Typed\"");
    const char *typed = file_text(NULL, book, &(wilks_read_options){.sheet = "Typed"});
    assert_contains(typed, "\"2024-02-28\", a date");
    assert_contains(typed, "ok: [FALSE|TRUE] TRUE FALSE; share: 0.25 0.5;");
    assert_contains(typed, "line 3: column \"ratio\" has \"#DIV/0!\"");
    assert_contains(file_text(NULL, FOLDER "uncalculated.xlsx", NULL), CLEAN "; twice: ?");
}

static void labels_and_missing_codes_apply(void **state) {
    (void)state;
    assert_string_equal(file_text(NULL, FOLDER "plain.xpt", NULL), CLEAN);
    assert_string_equal(file_text(NULL, FOLDER "labelled.sav", NULL), CLEAN GRADE "; age: 30 NA 41 52");
    const char *stata = FOLDER "labelled.dta";
    assert_contains(file_text(NULL, stata, NULL), "99 is labelled \"refused\"; give --missing 99");
    assert_string_equal(file_text(NULL, stata, &(wilks_read_options){.missing = TEXTS("99")}),
                        CLEAN GRADE "; age: 30 NA 41 52");
    assert_contains(file_text(NULL, stata, &(wilks_read_options){.codes = true}), "grade: 2 1 3 1; age: 30 99 41 52");
}

static ssize_t write_to(const void *bytes, size_t size, void *file) { return (ssize_t)fwrite(bytes, 1, size, file); }

static void sas_labels_come_from_the_catalogue(void **state) {
    (void)state;
    const char *data = temporary_file("survey.sas7bdat", "", 0);
    char catalogue[512];
    (void)snprintf(catalogue, sizeof catalogue, "%.*s.sas7bcat", (int)(strlen(data) - 9), data);
    for (int labels = 0; labels < 2; labels++) {
        FILE *file = fopen(labels ? catalogue : data, "w");
        readstat_writer_t *writer = readstat_writer_init();
        readstat_set_data_writer(writer, write_to);
        if (labels) {
            readstat_label_set_t *set = readstat_add_label_set(writer, READSTAT_TYPE_DOUBLE, "ANSWER");
            readstat_label_double_value(set, 1, "yes"), readstat_label_double_value(set, 2, "no");
            readstat_begin_writing_sas7bcat(writer, file);
        } else {
            readstat_variable_t *answer = readstat_add_variable(writer, "answer", READSTAT_TYPE_DOUBLE, 8);
            readstat_variable_set_format(answer, "ANSWER");
            readstat_begin_writing_sas7bdat(writer, file, 3);
            for (int row = 2; row >= 0; row--) {
                readstat_begin_row(writer);
                row ? readstat_insert_double_value(writer, answer, row)
                    : readstat_insert_tagged_missing_value(writer, answer, 'A');
                readstat_end_row(writer);
            }
        }
        assert_int_equal(readstat_end_writing(writer), READSTAT_OK);
        readstat_writer_free(writer);
        assert_int_equal(fclose(file), 0);
        assert_string_equal(file_text(NULL, data, NULL), labels ? "answer: [yes|no] no yes NA" : "answer: 2 1 NA");
    }
    assert_int_equal(remove(catalogue), 0);
}

static void truncated_binary_files_are_refused(void **state) {
    (void)state;
    static const char *const paths[] = {FOLDER "book.xlsx", FOLDER "labelled.dta", FOLDER "labelled.sav"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        char bytes[8192];
        FILE *file = fopen(paths[i], "r");
        const size_t size = fread(bytes, 1, sizeof bytes, file);
        assert_int_equal(fclose(file), 0);
        assert_contains(text_of(bytes, size - 40, NULL), "truncated");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compressed_files_are_whole_or_refused),
        cmocka_unit_test(expansion_has_a_limit),
        cmocka_unit_test(encodings_are_named),
        cmocka_unit_test(sheets_are_read_like_text),
        cmocka_unit_test(labels_and_missing_codes_apply),
        cmocka_unit_test(sas_labels_come_from_the_catalogue),
        cmocka_unit_test(truncated_binary_files_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
