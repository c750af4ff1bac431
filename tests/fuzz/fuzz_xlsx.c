/* Workbooks. Changing an archive's bytes only breaks its checksums, so an input that is not one is taken as the XML of
 * its parts, with a form feed between them, and is zipped here. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <zip.h>

static void zip_parts(const char *path, const uint8_t *data, size_t size) {
    static const char *const parts[] = {"xl/s.xml", "xl/t.xml", "xl/y.xml", "xl/workbook.xml",
                                        "xl/_rels/workbook.xml.rels"};
    zipFile archive = zipOpen(path, APPEND_STATUS_CREATE);
    if (!archive) abort();
    for (size_t i = 0, at = 0; i < COUNT(parts) && at < size; i++) {
        const uint8_t *end = memchr(data + at, '\f', size - at);
        const size_t length = end ? (size_t)(end - data) - at : size - at;
        zipOpenNewFileInZip(archive, parts[i], NULL, NULL, 0, NULL, 0, NULL, 0, 0);
        zipWriteInFileInZip(archive, data + at, (unsigned)length);
        zipCloseFileInZip(archive);
        at += length + 1;
    }
    zipClose(archive, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = fuzz_file(data, size);
    if (size < 4 || memcmp(data, "PK\3\4", 4) != 0) zip_parts(path, data, size);
    fuzz_read(fuzz_context(), path, &(wilks_read_options){.sheet = size % 4 ? NULL : "2"});
    return 0;
}
