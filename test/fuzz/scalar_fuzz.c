/* Any bytes, as a time's format, a time, a number or a jsonb value, are read within bounds. */
#include "core/base/error.h"
#include "core/expr/json.h"
#include "core/expr/kernel.h"
#include "core/expr/text.h"
#include "core/expr/time_text.h"
#include "unit/check.h"

typedef struct Input {
    HoloBytes bytes;
    HoloArena arena;
} Input;

/* Returns false if the kernel declines the row. */
static bool run(HoloExpr expr, const HoloVector *arguments, HoloArena *arena, HoloValue *result)
{
    HoloCall call = {
        .expr = &expr, .arguments = arguments, .count = 1, .arena = arena, .elements = result};
    expr.kernel->run(&call);
    return call.declined[0] == 0;
}

static bool print_time(const HoloTimeFormat *format, int64_t time, HoloArena *arena,
                       HoloValue *text)
{
    HoloTimeOptions options = {.from = HOLO_TIMESTAMP, .format = format};
    HoloVector argument = {.type = HOLO_INT, .count = 1, .ints = &time};
    return run((HoloExpr){.kernel = &holo_format_time_kernel, .prepared = &options}, &argument,
               arena, text);
}

static void read_all(void *argument)
{
    Input *input = argument;
    HoloArena *arena = &input->arena;
    HoloVector texts[] = {{.type = HOLO_BYTES, .count = 1, .bytes = &input->bytes},
                          {.type = HOLO_BYTES, .count = 1, .bytes = &holo_empty_bytes}};
    HoloValue value = {0};
    const HoloTimeFormat *format = holo_time_format_compile(input->bytes, arena);
    if (format != NULL)
        CHECK(print_time(format, (int64_t)input->bytes.length * 11 * HOLO_DAY - 1, arena, &value));

    /* A day that is accepted prints as it was written. */
    if (run((HoloExpr){.kernel = &holo_parse_time_kernel, .variant = HOLO_TIMESTAMP}, texts, arena,
            &value) &&
        print_time(holo_iso_time_format(HOLO_DATE, arena), value.integer, arena, &value))
        CHECK(memcmp(value.bytes.data, input->bytes.data, value.bytes.length) == 0);

    for (HoloType type = HOLO_INT; type < HOLO_BYTES; type++)
        run((HoloExpr){.kernel = &holo_parse_number_kernel, .type = type}, texts, arena, &value);
    for (int variant = 0; variant <= HOLO_JSON_AS_TEXT; variant++)
        if (run((HoloExpr){.kernel = &holo_json_field_kernel, .variant = variant}, texts, arena,
                &value))
            holo_bytes_copy(arena, value.bytes.data, value.bytes.length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Input input = {.arena = holo_arena(holo_memory_create((HoloMemoryLimits){0}))};
    input.bytes = holo_bytes_copy(&input.arena, data, size);
    HoloStatus status;
    holo_catch(read_all, &input, &status); /* a damaged number in jsonb raises */
    holo_memory_destroy(input.arena.memory);
    return 0;
}
