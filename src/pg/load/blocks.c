#include "pg/load/blocks.h"

#include "miscadmin.h"

#include "core/base/bits.h"
#include "pg/compat/load.h"
#include "pg/store/reader.h"

/* Fewer lines than this are staged faster one by one. */
#define SHORTEST_RUN 8

static bool omits_required_column(CopyFromState copy)
{
    TupleDesc description = RelationGetDescr(copy->rel);
    for (int column = 0; column < description->natts; column++)
        if (TupleDescAttr(description, column)->attnotnull &&
            !list_member_int(copy->attnumlist, column + 1))
            return true;
    return false;
}

static void prepare_vectors(HoloBlockTaker *taker)
{
    HoloLoad *load = taker->load;
    if (load->routing != NULL)
        taker->router = holo_router_create(load);
    else
        taker->bin = holo_sink_bin(load->sink, load->root);
    TupleDesc description = RelationGetDescr(load->copy->rel);
    taker->vectors = HOLO_ARRAY(&load->arena, HoloVector, description->natts + 1);
    for (int column = 0; column < description->natts; column++) {
        HoloType type = holo_column_type(TupleDescAttr(description, column)).type;
        taker->vectors[column] = holo_vector_constant(type, NULL, HOLO_VECTOR_ROWS, &load->arena);
    }
    taker->vector_nulls =
        holo_alloc(&load->arena, sizeof *taker->vector_nulls * taker->format->field_count);
}

void holo_block_taker_init(HoloBlockTaker *taker, HoloLoad *load, HoloSource *source,
                           const HoloCsvFormat *format)
{
    CopyFromState copy = load->copy;
    TupleDesc description = RelationGetDescr(copy->rel);
    *taker = (HoloBlockTaker){
        .load = load,
        .source = source,
        .format = format,
        .column_of = HOLO_ARRAY(&load->arena, int, format->field_count),
        .type_of = HOLO_ARRAY(&load->arena, HoloDatumType, format->field_count),
        .is_converted = HOLO_ZEROS(&load->arena, bool, description->natts),
    };
    for (uint32 field = 0; field < format->field_count; field++) {
        int column = list_nth_int(copy->attnumlist, (int)field) - 1;
        taker->column_of[field] = column;
        taker->type_of[field] = holo_datum_type(TupleDescAttr(description, column)->atttypid);
        taker->has_other_types |= format->fields[field].type == HOLO_CSV_OTHER;
    }
    if (holo_load_only_stages(load, load->root) && !taker->has_other_types &&
        copy->num_defaults == 0 && !omits_required_column(copy))
        prepare_vectors(taker);
}

bool holo_take_unparsed(HoloBlockTaker *taker, HoloBytes lines)
{
    if (!holo_source_can_lend(taker->source, lines))
        return false;
    holo_source_lend(taker->source, lines);
    if (!holo_load_parse_row(taker->load) || !holo_source_is_repaid(taker->source))
        elog(ERROR, "holo and PostgreSQL disagree on where a line ends");
    return true;
}

/* Of what COPY's line buffer would hold, which is nothing in the binary format. */
static uint32 length_of(const HoloBlockTaker *taker, const HoloCsvBlock *block, uint32 line)
{
    if (taker->format->is_binary)
        return 0;
    return block->starts[line + 1] - block->starts[line] - 1 - taker->format->ends_in_crlf;
}

/* Leaves COPY's state as its own parser would after these lines. */
static void pass_lines(HoloBlockTaker *taker, const HoloCsvBlock *block, uint32 first, uint32 count)
{
    CopyFromState copy = taker->load->copy;
    copy->cur_lineno += block->numbers[first + count] - block->numbers[first];
    copy->bytes_processed += block->starts[first + count] - block->starts[first];
    copy->cur_attname = NULL;
    copy->cur_attval = NULL;
    copy->line_buf_valid = false;
    taker->lines_split += count;
}

static Datum call_receive_function(CopyFromState copy, int column, const HoloBytes *bytes)
{
    Form_pg_attribute attribute = TupleDescAttr(copy->rel->rd_att, column);
    StringInfo message = &copy->attribute_buf;
    resetStringInfo(message);
    if (bytes != NULL)
        appendBinaryStringInfo(message, bytes->data, (int)bytes->length);
    copy->cur_attname = NameStr(attribute->attname);
    Datum datum = ReceiveFunctionCall(&copy->in_functions[column], bytes != NULL ? message : NULL,
                                      copy->typioparams[column], attribute->atttypmod);
    if (message->cursor != message->len)
        ereport(ERROR, (errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
                        errmsg("incorrect binary data format")));
    copy->cur_attname = NULL;
    return datum;
}

static Datum call_input_function(CopyFromState copy, int column, const HoloBytes *text)
{
    if (copy->opts.binary)
        return call_receive_function(copy, column, text);
    Form_pg_attribute attribute = TupleDescAttr(copy->rel->rd_att, column);
    char *string = text == NULL ? NULL : pnstrdup(text->data, text->length);
    copy->cur_attname = NameStr(attribute->attname);
    copy->cur_attval = string;
    Datum datum = InputFunctionCall(&copy->in_functions[column], string, copy->typioparams[column],
                                    attribute->atttypmod);
    copy->cur_attname = NULL;
    copy->cur_attval = NULL;
    return datum;
}

static void fill_field(HoloBlockTaker *taker, uint32 field, const HoloCsvColumn *parsed,
                       uint32 line)
{
    HoloLoad *load = taker->load;
    int column = taker->column_of[field];
    Datum *datum = &load->slot->tts_values[column];
    bool is_null = holo_bit(parsed->nulls, line);
    load->slot->tts_isnull[column] = is_null;
    taker->is_converted[column] = false;

    /* A domain must see NULLs too. */
    if (holo_bit(parsed->unconverted, line) ||
        taker->format->fields[field].type == HOLO_CSV_OTHER) {
        *datum = call_input_function(load->copy, column, is_null ? NULL : &parsed->texts[line]);
    } else if (!is_null) {
        HoloVector values = {.type = parsed->type, .values = parsed->values};
        load->values[column] = holo_vector_value(&values, line);
        *datum = holo_value_to_datum(taker->type_of[field], load->values[column], &load->row_arena);
        taker->is_converted[column] = true;
    }
}

static void take_line(HoloBlockTaker *taker, HoloBytes input, const HoloCsvBlock *block,
                      uint32 line)
{
    HoloLoad *load = taker->load;
    CopyFromState copy = load->copy;
    TupleTableSlot *slot = load->slot;
    pass_lines(taker, block, line, 1);
    if (!taker->format->is_binary)
        holo_show_line(
            copy, (HoloBytes){input.data + block->starts[line], length_of(taker, block, line)});

    MemoryContext before = holo_load_start_row(load);
    memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
    for (uint32 field = 0; field < taker->format->field_count; field++)
        fill_field(taker, field, &block->columns[field], line);
    for (int index = 0; index < copy->num_defaults; index++) {
        int column = copy->defmap[index];
        slot->tts_values[column] =
            ExecEvalExpr(holo_copy_default(copy, index), GetPerTupleExprContext(load->estate),
                         &slot->tts_isnull[column]);
    }
    MemoryContextSwitchTo(before);
    holo_load_take_row(load, taker->is_converted);
}

/* Copies `count` bits, starting at `first`. Returns NULL if none of them is set. */
static const uint64 *slice_bitmap(const uint64 *bitmap, uint32 first, uint32 count, uint64 *slice)
{
    uint64 any = 0;
    unsigned shift = first % 64;
    for (size_t word = 0; word < holo_words(count); word++) {
        const uint64 *pair = bitmap + first / 64 + word;
        size_t left = count - word * 64;
        slice[word] = pair[0] >> shift;
        if (shift != 0 && shift + left > 64)
            slice[word] |= pair[1] << (64 - shift);
        if (left < 64)
            slice[word] &= (UINT64CONST(1) << left) - 1;
        any |= slice[word];
    }
    return any != 0 ? slice : NULL;
}

static void slice_columns(HoloBlockTaker *taker, const HoloCsvBlock *block, uint32 first,
                          uint32 count)
{
    for (int column = 0; column < taker->load->copy->rel->rd_att->natts; column++)
        taker->vectors[column].count = count;
    for (uint32 field = 0; field < taker->format->field_count; field++) {
        const HoloCsvColumn *parsed = &block->columns[field];
        taker->vectors[taker->column_of[field]] = (HoloVector){
            .type = parsed->type,
            .count = count,
            .nulls = slice_bitmap(parsed->nulls, first, count, taker->vector_nulls[field]),
            .values = (const char *)parsed->values + first * holo_type_width(parsed->type),
        };
    }
}

/* Makes vectors of the lines, and passes them. Fills `lines` if a target may have origins. */
static void start_run(HoloBlockTaker *taker, const HoloCsvBlock *block, uint32 first, uint32 count,
                      HoloLine *lines)
{
    HoloLoad *load = taker->load;
    slice_columns(taker, block, first, count);
    if (taker->bin == NULL || taker->bin->target.has_origins) {
        uint64 lines_before = load->copy->cur_lineno - block->numbers[first];
        for (uint32 row = 0; row < count; row++)
            lines[row] = (HoloLine){lines_before + block->numbers[first + row + 1],
                                    length_of(taker, block, first + row)};
        holo_sink_count_lines(load->sink, lines, count);
    }
    pass_lines(taker, block, first, count);
    holo_load_count_rows(load, count);
}

static void send_rows(HoloBlockTaker *taker, const HoloDestination *destination,
                      const HoloLine *lines)
{
    HoloArena *arena = &taker->load->row_arena;
    const HoloTarget *target = &destination->bin->target;
    HoloVector *columns = HOLO_ARRAY(arena, HoloVector, target->column_count + 1);
    for (int column = 0; column < target->column_count; column++) {
        int source = destination->sources[column];
        if (source < 0)
            columns[column] = holo_vector_constant(HOLO_INT, NULL, destination->count, arena);
        else if (destination->count == taker->vectors[source].count)
            columns[column] = taker->vectors[source];
        else
            columns[column] = holo_vector_gather(&taker->vectors[source], destination->places,
                                                 destination->count, arena);
    }
    holo_sink_add_rows(taker->load->sink, destination->bin, columns, lines, destination->places);
    holo_arena_reset(arena);
}

/* Returns how many of the lines it has staged. */
static uint32 take_routed_run(HoloBlockTaker *taker, const HoloCsvBlock *block, uint32 first,
                              uint32 count)
{
    HoloLine lines[HOLO_VECTOR_ROWS];
    const HoloRoutes *routes = holo_route_lines(taker->router, block, first, count);
    if (routes->line_count < SHORTEST_RUN)
        return 0;
    start_run(taker, block, first, routes->line_count, lines);
    for (uint32 number = 0; number < routes->count; number++)
        send_rows(taker, routes->destinations[number], lines);
    for (uint32 number = 0; number < routes->count; number++)
        holo_sink_keep_up(taker->load->sink, routes->destinations[number]->bin);
    return routes->line_count;
}

static uint32 take_run(HoloBlockTaker *taker, const HoloCsvBlock *block, uint32 first, uint32 count)
{
    if (taker->router != NULL)
        return take_routed_run(taker, block, first, count);
    HoloLine lines[HOLO_VECTOR_ROWS];
    count = Min(count, holo_sink_room(taker->bin));
    start_run(taker, block, first, count, lines);
    holo_sink_add_rows(taker->load->sink, taker->bin, taker->vectors, lines, NULL);
    holo_sink_keep_up(taker->load->sink, taker->bin);
    return count;
}

/* How many lines from `first` on can be staged together. */
static uint32 run_length(const HoloBlockTaker *taker, const HoloCsvBlock *block, uint32 first)
{
    if (taker->vectors == NULL)
        return 0;
    uint32 limit = Min(block->line_count, first + HOLO_VECTOR_ROWS);
    uint32 end = first;
    while (end < limit) {
        uint64 ahead = block->unfinished[end / 64] >> (end % 64);
        if (ahead != 0)
            return Min(end + __builtin_ctzll(ahead), limit) - first;
        end += 64 - end % 64;
    }
    return limit - first;
}

/* Under ON_ERROR, the parser must be the one to find a bad value, since it counts and reports it.
 */
static bool needs_parser(const HoloBlockTaker *taker, const HoloCsvBlock *block, uint32 line)
{
    if (!holo_copy_skips_bad_rows(taker->load->copy))
        return holo_bit(block->unsplit, line);
    return taker->has_other_types || holo_bit(block->unfinished, line);
}

size_t holo_take_block(HoloBlockTaker *taker, HoloBytes input, const HoloCsvBlock *block)
{
    uint32 line = 0;
    while (line < block->line_count) {
        uint32 run = run_length(taker, block, line);
        uint32 taken = run >= SHORTEST_RUN ? take_run(taker, block, line, run) : 0;
        if (taken > 0) {
            line += taken;
            continue;
        }
        uint32 start = block->starts[line];
        HoloBytes text = {input.data + start, block->starts[line + 1] - start};
        if (!needs_parser(taker, block, line))
            take_line(taker, input, block, line);
        else if (!holo_take_unparsed(taker, text))
            break;
        line++;
    }
    pgstat_progress_update_param(PROGRESS_COPY_BYTES_PROCESSED,
                                 (int64)taker->load->copy->bytes_processed);
    return block->starts[line];
}
