#include "core/exec/morsel.h"

#include "core/base/error.h"

const HoloColumnSummary *holo_morsel_summary(const HoloMorsel *morsel, uint32_t column)
{
    const HoloTableColumn *source = &morsel->table->columns[column];
    const HoloSegment *segment = holo_morsel_segment(morsel)->segment;
    if (source->is_row_id || source->stored >= holo_segment_columns(segment))
        return NULL;
    const HoloColumnSummary *summary = holo_segment_summary(segment, source->stored);
    holo_check_stored(summary->type == source->type,
                      "segment: a column has another type than the table's");
    return summary;
}

HoloZone holo_morsel_zone(const HoloMorsel *morsel, uint32_t column)
{
    const HoloTableColumn *source = &morsel->table->columns[column];
    const HoloColumnSummary *summary = holo_morsel_summary(morsel, column);
    if (summary != NULL)
        return summary->zone;
    if (source->is_row_id)
        return (HoloZone){.has_values = true};
    if (source->missing == NULL)
        return (HoloZone){.has_nulls = true};
    return (HoloZone){
        .has_values = true, .has_bounds = true, .min = *source->missing, .max = *source->missing};
}

static HoloZone segment_zone(HoloZones *zones, uint32_t column)
{
    return holo_morsel_zone(((HoloMorselZones *)zones)->morsel, column);
}

static bool segment_may_contain(HoloZones *zones, uint32_t column, HoloValue value)
{
    const HoloMorsel *morsel = ((HoloMorselZones *)zones)->morsel;
    return holo_morsel_summary(morsel, column) == NULL ||
           holo_segment_may_contain(holo_morsel_segment(morsel)->segment,
                                    morsel->table->columns[column].stored, value);
}

HoloMorselZones holo_morsel_zones(const HoloMorsel *morsel, bool may_read)
{
    return (HoloMorselZones){{segment_zone, may_read ? segment_may_contain : NULL}, morsel};
}
