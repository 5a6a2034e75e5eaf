#include "core/exec/accumulator_methods.h"

static const HoloAccumulatorMethods *methods_of(HoloAggregateKind kind, HoloType input_type)
{
    switch (kind) {
    case HOLO_COUNT:
        return &holo_count_methods;
    case HOLO_SUM_INT:
        return &holo_sum_int_methods;
    case HOLO_SUM_LONG:
        return &holo_sum_long_methods;
    case HOLO_SUM_REAL:
        return &holo_sum_real_methods;
    case HOLO_SUM_DOUBLE:
        return &holo_sum_double_methods;
    case HOLO_AVERAGE_DOUBLE:
        return &holo_average_double_methods;
    case HOLO_VARIANCE:
    case HOLO_SAMPLE_VARIANCE:
        return &holo_variance_methods;
    case HOLO_COMOMENTS:
        return &holo_comoments_methods;
    case HOLO_ALL_BITS:
    case HOLO_ANY_BITS:
    case HOLO_ODD_BITS:
        return &holo_bits_methods;
    case HOLO_SUM_DECIMAL:
        return &holo_sum_decimal_methods;
    case HOLO_SUM_INTERVAL:
    case HOLO_SUM_INTERVAL_OR_INFINITY:
        return &holo_sum_interval_methods;
    default:
        return input_type == HOLO_INT     ? &holo_pick_int_methods
               : input_type == HOLO_BYTES ? &holo_pick_bytes_methods
                                          : &holo_pick_number_methods;
    }
}

HoloAccumulator holo_accumulator(HoloAggregateKind kind, HoloType input_type, HoloOrder order,
                                 uint32_t offset)
{
    const HoloAccumulatorMethods *methods = methods_of(kind, input_type);
    return (HoloAccumulator){
        .methods = methods,
        .kind = kind,
        .input_type = input_type,
        .result_type = kind == HOLO_COUNT      ? HOLO_INT
                       : kind == HOLO_SUM_LONG ? HOLO_DECIMAL
                                               : input_type,
        .order = order,
        .offset = offset,
        .words = (uint32_t)(methods->state_size / sizeof(uint64_t)),
    };
}

void holo_accumulate(const HoloAccumulator *accumulator, const HoloGroup *groups,
                     const HoloVector *values, HoloArena *heap)
{
    accumulator->methods->add(accumulator, groups, values, heap);
}

void holo_accumulate_one(const HoloAccumulator *accumulator, HoloGroup group,
                         const HoloVector *values, HoloArena *heap)
{
    accumulator->methods->add_to_one(accumulator, group + accumulator->offset, values, heap);
}

void holo_accumulator_combine(const HoloAccumulator *accumulator, const HoloGroup *into,
                              const HoloGroup *from, uint32_t count, HoloArena *heap)
{
    for (uint32_t i = 0; i < count; i++) {
        uint64_t *target = into[i] + accumulator->offset;
        const uint64_t *source = from[i] + accumulator->offset;
        if (source[0] == 0)
            continue;
        if (target[0] == 0) {
            memcpy(target, source, accumulator->words * sizeof *target);
            continue;
        }
        if (accumulator->methods->combine != NULL)
            accumulator->methods->combine(accumulator, target, source, heap);
        target[0] += source[0];
    }
}

void holo_accumulator_relocate(const HoloAccumulator *accumulator, HoloGroup group, HoloArena *heap)
{
    if (accumulator->methods->relocate != NULL && group[accumulator->offset] != 0)
        accumulator->methods->relocate(accumulator, group + accumulator->offset, heap);
}

HoloType holo_accumulator_last_word(const HoloAccumulator *accumulator)
{
    bool may_point =
        accumulator->methods->relocate != NULL && accumulator->input_type != HOLO_FLOAT;
    return may_point ? accumulator->input_type : HOLO_INT;
}

HoloVector holo_accumulator_counts(const HoloAccumulator *accumulator, const HoloGroup *groups,
                                   uint32_t count, HoloArena *arena)
{
    int64_t *counts = HOLO_ARRAY(arena, int64_t, count);
    size_t offset = accumulator->offset;
    for (uint32_t i = 0; i < count; i++)
        counts[i] = (int64_t)groups[i][offset];
    return (HoloVector){.type = HOLO_INT, .count = count, .ints = counts};
}

HoloVector holo_accumulator_results(const HoloAccumulator *accumulator, const HoloGroup *groups,
                                    uint32_t count, HoloArena *arena)
{
    if (accumulator->kind == HOLO_COUNT)
        return holo_accumulator_counts(accumulator, groups, count, arena);
    HoloType type = accumulator->result_type;
    void *elements = holo_alloc(arena, holo_type_width(type) * count);
    uint64_t *nulls = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t *state = groups[i] + accumulator->offset;
        if (state[0] != 0) {
            holo_store_value(type, elements, i,
                             accumulator->methods->result(accumulator, state, arena));
            continue;
        }
        if (nulls == NULL)
            nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS);
        holo_set_bit(nulls, i);
        holo_store_value(type, elements, i, holo_blank_value(type));
    }
    return (HoloVector){.type = type, .count = count, .nulls = nulls, .values = elements};
}
