/* Any bytes give the same requests whole as in pieces, and are read within bounds. */
#include "core/base/error.h"
#include "core/resp/glob.h"
#include "core/resp/number.h"
#include "core/resp/packed.h"
#include "core/resp/reply.h"
#include "core/resp/request.h"
#include "unit/check.h"

static void check_numbers(HoloBytes text)
{
    char printed[HOLO_RESP_LONG_DOUBLE_SIZE];
    int64_t integer;
    if (holo_resp_parse_integer(text, &integer))
        CHECK(holo_bytes_equal(text,
                               (HoloBytes){printed, holo_resp_print_integer(integer, printed)}));
    double score;
    double again;
    if (holo_resp_parse_double(text, &score)) {
        HoloBytes shortest = {printed, holo_resp_print_double(score, printed)};
        CHECK(holo_resp_parse_double(shortest, &again) && again == score);
    }
}

/* Writes the requests as arrays, and then any error. Each step lets the parser see more. */
static HoloSpool transcribe(HoloBytes input, size_t step, bool is_guest)
{
    HoloSpool output = {0};
    HoloReply reply = {.buffer = &output};
    HoloRequest request = {0};
    HoloProgress progress = {0};
    HoloParse result = HOLO_PARSE_DONE;
    holo_spool_room(&output, 0);
    for (size_t used = 0, seen = 0; result != HOLO_PARSE_ERROR;) {
        if (result == HOLO_PARSE_MORE && seen == input.length)
            break;
        if (result == HOLO_PARSE_MORE)
            seen = seen + step < input.length ? seen + step : input.length;
        HoloBytes rest = {input.data + used, seen - used};
        result = holo_request_parse(&request, rest, &progress, is_guest);
        if (result == HOLO_PARSE_ERROR)
            holo_reply_error(&reply, request.error);
        if (result != HOLO_PARSE_DONE)
            continue;
        CHECK(request.size > 0 && request.size <= rest.length);
        used += request.size;
        holo_reply_array(&reply, request.count);
        for (int i = 0; i < request.count; i++) {
            holo_reply_bytes(&reply, request.arguments[i]);
            holo_resp_glob_matches(request.arguments[0], request.arguments[i]);
            check_numbers(request.arguments[i]);
        }
    }
    holo_request_free(&request);
    return output;
}

static void check_requests(HoloBytes input, bool is_guest)
{
    HoloSpool whole = transcribe(input, input.length, is_guest);
    HoloSpool pieces = transcribe(input, 1, is_guest);
    CHECK(whole.length == pieces.length && memcmp(whole.data, pieces.data, whole.length) == 0);
    holo_spool_free(&whole);
    holo_spool_free(&pieces);
}

/* Few random inputs hold a whole array, so one is made of the input, with one byte changed. */
static void check_damaged_array(HoloBytes input)
{
    HoloSpool array = transcribe(input, input.length, false);
    if (array.length > 0)
        array.data[(unsigned char)input.data[0] % array.length] = input.data[input.length - 1];
    check_requests((HoloBytes){array.data, array.length}, input.length % 2 == 0);
    holo_spool_free(&array);
}

static void repack(void *argument)
{
    static const HoloKvType types[] = {HOLO_KV_HASH, HOLO_KV_SET, HOLO_KV_SORTED_SET};
    HoloBytes packed = *(HoloBytes *)argument;
    HoloKvType type = types[packed.length % 3];
    HoloMember members[HOLO_PACKED_MOST_MEMBERS];
    holo_kv_unpack(type, packed, members);
    int count = holo_kv_packed_count(packed);
    CHECK(holo_kv_packed_size(type, members, count) == packed.length);
    char *again = malloc(packed.length);
    holo_kv_pack(type, members, count, again);
    CHECK(memcmp(again, packed.data, packed.length) == 0);
    free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HoloBytes input = {(const char *)data, size};
    check_requests(input, false);
    check_damaged_array(input);
    HoloStatus status;
    holo_catch(repack, &input, &status);
    return 0;
}
