/* Written models, parsed and fitted. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_command("fit", "model", data, size);
    return 0;
}
