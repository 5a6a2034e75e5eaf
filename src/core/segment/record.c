#include "core/segment/record.h"

#define ALL_FLAGS (HOLO_FIELD_NULLABLE | HOLO_FIELD_SPARSE | HOLO_FIELD_INLINE | HOLO_FIELD_FLOAT4)

static HoloField check_field(const HoloStoredColumn *column, const HoloStoredField *stored,
                             uint32_t rows)
{
    bool is_constant = holo_column_is_constant(column, rows);
    holo_check_segment(stored->width <= HOLO_WIDEST_PACKED_FIELD || stored->width == 64);
    holo_check_segment(stored->flags <= ALL_FLAGS &&
                       (column->type == HOLO_BYTES || !(stored->flags & HOLO_FIELD_INLINE)));
    holo_check_segment(!is_constant || (stored->width == 0 && stored->flags == 0));
    return (HoloField){
        .base = (uint64_t)stored->base,
        .step = stored->step,
        .mask = holo_width_mask(stored->width),
        .sparse_bytes = (uint8_t)((stored->width + 7) / 8),
        .flags = stored->flags,
        .type = column->type,
        .is_constant = is_constant,
    };
}

static unsigned bits_in_head(const HoloStoredField *stored)
{
    return stored->flags & HOLO_FIELD_SPARSE ? 0 : stored->width;
}

HoloRecords holo_records_describe(const HoloStoredColumn *columns, const HoloStoredField *stored,
                                  uint32_t count, uint32_t rows, HoloArena *arena)
{
    holo_check_segment(count <= UINT16_MAX);
    HoloField *fields = HOLO_ARRAY(arena, HoloField, count);
    HoloRecords records = {.fields = fields};
    uint32_t bit = 0;
    for (uint32_t index = 0; index < count; index++) {
        fields[index] = check_field(&columns[index], &stored[index], rows);
        if (bits_in_head(&stored[index]) == 64) {
            fields[index].bit = bit;
            bit += 64;
        }
    }
    for (uint32_t index = 0; index < count; index++) {
        if (stored[index].flags & HOLO_FIELD_NULLABLE)
            fields[index].null_bit = bit++;
        if (bits_in_head(&stored[index]) < 64) {
            fields[index].bit = bit;
            bit += bits_in_head(&stored[index]);
        }
    }
    records.head_size = (bit + 7) / 8;
    return records;
}
