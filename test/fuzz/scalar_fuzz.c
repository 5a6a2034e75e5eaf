/* Any bytes, as a time's format, a time, a number, jsonb or an array, are read within bounds. */
#include "core/base/error.h"
#include "core/expr/arrays.h"
#include "core/expr/compare.h"
#include "core/expr/json.h"
#include "core/expr/kernel.h"
#include "core/expr/text.h"
#include "core/expr/time_text.h"
#include "core/vector/nested_order.h"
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
    *result = (HoloValue){0};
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

/* Copying a result touches all its bytes. */
static void run_for_bytes(HoloExpr expr, const HoloVector *arguments, HoloArena *arena)
{
    HoloValue value;
    if (run(expr, arguments, arena, &value))
        holo_bytes_copy(arena, value.bytes.data, value.bytes.length);
}

static void read_documents(const HoloVector pair[2], HoloArena *arena)
{
    HoloValue value;
    for (int variant = 0; variant < 2; variant++) {
        run_for_bytes((HoloExpr){.kernel = &holo_json_step_kernel, .variant = variant}, pair,
                      arena);
        run_for_bytes((HoloExpr){.kernel = &holo_json_path_kernel, .variant = variant}, pair,
                      arena);
        run((HoloExpr){.kernel = &holo_json_contains_kernel, .variant = variant}, pair, arena,
            &value);
        run((HoloExpr){.kernel = &holo_json_exists_kernel, .variant = variant}, pair, arena,
            &value);
    }
    run_for_bytes((HoloExpr){.kernel = &holo_json_print_kernel}, pair, arena);
    run_for_bytes((HoloExpr){.kernel = &holo_json_type_kernel}, pair, arena);
    holo_compare_documents(NULL, pair[0].bytes[0], pair[1].bytes[0]);
}

static void read_arrays(const HoloVector pair[2], const HoloElements *elements, HoloArena *arena)
{
    HoloValue value;
    HoloVector subscripted[] = {{.type = HOLO_INT, .count = 1, .ints = &(int64_t){2}}, pair[0]};
    run((HoloExpr){.kernel = &holo_array_subscript_kernel,
                   .type = elements->type.type,
                   .argument_count = 2,
                   .prepared = elements},
        subscripted, arena, &value);
    run((HoloExpr){.kernel = &holo_array_relation_kernel, .prepared = elements}, pair, arena,
        &value);
    run((HoloExpr){.kernel = &holo_array_quantifier_kernel,
                   .variant = HOLO_LESS,
                   .prepared = elements},
        pair, arena, &value);
    holo_compare_arrays(&(HoloArrayOrder){.type = elements->type}, pair[0].bytes[0],
                        pair[1].bytes[0]);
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
    run((HoloExpr){.kernel = &holo_parse_uuid_kernel}, texts, arena, &value);
    run((HoloExpr){.kernel = &holo_parse_boolean_kernel}, texts, arena, &value);

    HoloBytes halves[] = {
        holo_bytes_copy(arena, input->bytes.data, input->bytes.length / 2),
        {input->bytes.data + input->bytes.length / 2, (input->bytes.length + 1) / 2}};
    HoloVector pair[] = {{.type = HOLO_BYTES, .count = 1, .bytes = &halves[0]},
                         {.type = HOLO_BYTES, .count = 1, .bytes = &halves[1]}};
    read_documents(pair, arena);
    read_arrays(pair, &(HoloElements){.type = holo_text_elements, .form = HOLO_KEY_AS_IS}, arena);
    read_arrays(pair, &(HoloElements){.type = {0, HOLO_FLOAT, 4, 4}, .form = HOLO_KEY_OF_FLOAT},
                arena);

    /* This one raises for damage, and so comes last. */
    holo_element_key(&(HoloElements){.form = HOLO_KEY_OF_JSON}, halves[0], arena);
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
