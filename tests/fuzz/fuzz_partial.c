/* Requests and partials. The input picks one from real fits and lists changes to it; its checksum is then made good,
 * so that the parser behind the checksum is reached. */
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <wilks/partial.h>
#include <zlib.h>

static struct exchange { wilks_packet request, partial; } exchanges[128];
static size_t exchange_count;

static void record(const char *command, const wilks_setting *settings, size_t count) {
    wilks_packet request;
    wilks_result result = {0};
    if (wilks_partial_begin(NULL, wilks_command_find(command), settings, count, 1, &request, NULL)) abort();
    for (size_t pass = 0; request.bytes && pass < COUNT(exchanges) / 4; pass++) {
        struct exchange *next = &exchanges[exchange_count++];
        next->request = request;
        if (wilks_partial_summarize(NULL, request, 0, fuzz_table, NULL, &next->partial, NULL) ||
            wilks_partial_fit(NULL, next->request, &next->partial, 1, &request, &result, NULL))
            abort();
    }
    wilks_packet_free(&request);
    wilks_report_free(result.report);
    wilks_fit_free(result.fit);
}

/* Each change is three bytes: a place and a value. One byte left over shortens the packet. */
static wilks_packet changed(wilks_packet packet, const uint8_t *changes, size_t size) {
    size_t length = packet.size - sizeof(uint64_t);
    if (size % 3 == 1) length -= changes[size - 1] % length;
    uint8_t *bytes = malloc(length + sizeof(uint64_t));
    if (!bytes) abort();
    memcpy(bytes, packet.bytes, length);
    for (size_t i = 0; i + 3 <= size; i += 3)
        bytes[(size_t)(changes[i] << 8 | changes[i + 1]) % length] = changes[i + 2];
    const uint64_t checksum = crc32_z(0, bytes, length);
    memcpy(bytes + length, &checksum, sizeof checksum);
    return (wilks_packet){bytes, length + sizeof checksum};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!exchange_count) {
        record("lm", (wilks_setting[]){{"formula", "y ~ poly(x, 2) + g"}, {"vcov", "hc1"}}, 2);
        record("glm", (wilks_setting[]){{"formula", "n ~ z + h + factor(k)"}, {"family", "poisson"}}, 2);
        record("fit", (wilks_setting[]){{"model", "y ~ gamma"}}, 1);
    }
    if (!size) return 0;
    struct exchange trial = exchanges[*data / 2 % exchange_count];
    wilks_packet *target = *data % 2 ? &trial.request : &trial.partial, remade = {0}, merged = {0}, next = {0};
    *target = changed(*target, data + 1, size - 1);
    wilks_result result = {0};
    wilks_error error;
    if (target == &trial.request &&
        !wilks_partial_summarize(fuzz_context(), trial.request, 0, fuzz_table, NULL, &remade, &error))
        trial.partial = remade;
    wilks_partial_merge(fuzz_context(), trial.request, &trial.partial, 1, &merged, &error);
    wilks_partial_fit(fuzz_context(), trial.request, &trial.partial, 1, &next, &result, &error);
    fuzz_show(result.report);
    wilks_fit_free(result.fit);
    wilks_packet_free(&remade), wilks_packet_free(&merged), wilks_packet_free(&next);
    free((void *)target->bytes);
    return 0;
}
