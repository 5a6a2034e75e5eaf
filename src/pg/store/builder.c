#include "pg/store/builder.h"

#include "catalog/pg_type_d.h"
#include "miscadmin.h"
#include "parser/parse_oper.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"

#include "core/base/hash.h"
#include "core/base/threads.h"
#include "pg/bridge/host.h"
#include "pg/bridge/options.h"
#include "pg/store/index_writer.h"

/* Rows are staged and sorted with their HOLO_IDS columns after their own. */
struct HoloBuilder {
    HoloAllocator *allocator;
    TupleDesc descriptor;
    HoloLayout layout;
    int width; /* of a staged row */
    MemoryContext context;
    MemoryContext result_context;
    HoloMemory *memory;
    HoloArena lasting;
    HoloArena scratch;

    HoloDatumType *types;
    HoloValue *values;
    HoloVector *vectors;
    HoloColumnReader **column_readers;
    HoloStage *stage;

    TupleTableSlot *input;
    Tuplesortstate *sort; /* NULL without a clustering key */
    HoloReader *reader;

    HoloOutlet *outlet;
    bool is_before_cut; /* of the staged rows */

    HoloIndexWriter *index;
    StringInfoData parts;
};

uint32 holo_sort_hash(Relation relation)
{
    HoloOptions options;
    holo_options_of(relation, &options);
    uint64 hash = 0;
    for (const HoloClusterColumn *key = options.cluster;
         key < options.cluster + options.cluster_count; key++) {
        uint64 collation = TupleDescAttr(RelationGetDescr(relation), key->attnum - 1)->attcollation;
        hash = holo_hash_word(hash + (collation << 32 | (uint64)key->attnum << 2 |
                                      (uint64)key->descending << 1 | key->nulls_first));
    }
    return options.cluster_count == 0 ? 0 : (uint32)hash | 1;
}

/* Rows with no columns have nothing to lay out. */
HoloLayout holo_layout_of(Relation relation)
{
    HoloOptions options;
    holo_options_of(relation, &options);
    if (RelationGetNumberOfAttributes(relation) == 0)
        return HOLO_LAYOUT_COLUMNS;
    return (options.orientation & HOLO_ORIENTATION_COLUMN ? HOLO_LAYOUT_COLUMNS : 0) |
           (options.orientation & HOLO_ORIENTATION_ROW ? HOLO_LAYOUT_ROWS : 0);
}

static TupleDesc staged_descriptor(TupleDesc table)
{
    TupleDesc descriptor = CreateTemplateTupleDesc(table->natts + HOLO_IDS_COLUMNS);
    for (int attnum = 1; attnum <= table->natts; attnum++)
        TupleDescCopyEntry(descriptor, attnum, table, attnum);
    for (int i = 0; i < HOLO_IDS_COLUMNS; i++)
        TupleDescInitBuiltinEntry(descriptor, table->natts + i + 1, "", INT8OID, -1, 0);
    return descriptor;
}

/* The row id breaks ties, so rows with equal keys keep their order of arrival. */
static Tuplesortstate *start_sort(Relation relation, TupleDesc staged)
{
    HoloOptions options;
    holo_options_of(relation, &options);
    if (options.cluster_count == 0)
        return NULL;

    AttrNumber attnums[INDEX_MAX_KEYS + 1];
    Oid operators[INDEX_MAX_KEYS + 1];
    Oid collations[INDEX_MAX_KEYS + 1];
    bool nulls_first[INDEX_MAX_KEYS + 1];
    HoloClusterColumn id = {.attnum = RelationGetNumberOfAttributes(relation) + HOLO_IDS_ID + 1};
    for (int i = 0; i <= options.cluster_count; i++) {
        HoloClusterColumn key = i < options.cluster_count ? options.cluster[i] : id;
        Form_pg_attribute attribute = TupleDescAttr(staged, key.attnum - 1);
        Oid less;
        Oid greater;
        get_sort_group_operators(attribute->atttypid, true, false, true, &less, NULL, &greater,
                                 NULL);
        attnums[i] = key.attnum;
        operators[i] = key.descending ? greater : less;
        collations[i] = attribute->attcollation;
        nulls_first[i] = key.nulls_first;
    }
    return tuplesort_begin_heap(staged, options.cluster_count + 1, attnums, operators, collations,
                                nulls_first, maintenance_work_mem, NULL, TUPLESORT_NONE);
}

static void create_stage(HoloBuilder *builder, TupleDesc staged)
{
    HoloType *types = palloc(builder->width * sizeof *types);
    builder->types = palloc(builder->width * sizeof *builder->types);
    for (int i = 0; i < builder->width; i++) {
        builder->types[i] = holo_column_type(TupleDescAttr(staged, i));
        types[i] = builder->types[i].type;
    }
    builder->stage = holo_stage_create(builder->memory, types, builder->width);
    builder->values = palloc(builder->width * sizeof *builder->values);
    builder->vectors = palloc(builder->width * sizeof *builder->vectors);
    builder->column_readers = palloc0(builder->width * sizeof(HoloColumnReader *));
}

HoloBuilder *holo_builder_create(HoloAllocator *allocator)
{
    HoloBuilder *builder = palloc0(sizeof *builder);
    initStringInfo(&builder->parts);
    builder->allocator = allocator;
    builder->descriptor = RelationGetDescr(allocator->relation);
    builder->context =
        AllocSetContextCreate(CurrentMemoryContext, "holo builder", ALLOCSET_DEFAULT_SIZES);
    builder->result_context = MemoryContextSwitchTo(builder->context);
    builder->memory = holo_context_memory(builder->context);
    builder->lasting = holo_arena(builder->memory);
    builder->scratch = holo_arena(builder->memory);

    TupleDesc staged = staged_descriptor(builder->descriptor);
    builder->layout = holo_layout_of(allocator->relation);
    builder->width = staged->natts;
    builder->input = MakeSingleTupleTableSlot(staged, &TTSOpsVirtual);
    builder->sort = start_sort(allocator->relation, staged);
    builder->reader = holo_reader_create(builder->descriptor, builder->memory);
    builder->index = holo_index_writer_create();
    create_stage(builder, staged);
    MemoryContextSwitchTo(builder->result_context);
    return builder;
}

void holo_builder_set_outlet(HoloBuilder *builder, HoloOutlet *outlet)
{
    builder->outlet = outlet;
}

static HoloBlob *write_columns(HoloBuilder *builder, HoloLayout layout, const HoloVector *columns,
                               int count)
{
    /* Paced work is in the background, and leaves the other cores to queries. */
    int workers = builder->allocator->pace != NULL ? 1 : holo_worker_limit();
    HoloArena arena = holo_arena(builder->memory);
    HoloSegmentImage image =
        count > 0 ? holo_segment_encode_as(layout, columns, count, workers, &arena)
                  : holo_segment_without_columns(holo_stage_rows(builder->stage), &arena);
    HoloBlob *blob = holo_blob_write(builder->allocator, &image);
    holo_arena_free(&arena);
    return blob;
}

static void write_part(HoloBuilder *builder)
{
    MemoryContext previous = MemoryContextSwitchTo(builder->result_context);
    for (int i = 0; i < builder->width; i++)
        builder->vectors[i] = holo_stage_column(builder->stage, i);
    HoloPart part = {.rows = holo_stage_rows(builder->stage)};
    const HoloVector *identities = builder->vectors + builder->descriptor->natts;
    HoloOutlet *outlet = builder->outlet;
    if (outlet != NULL)
        part.data = outlet->take(outlet, builder->allocator, builder->vectors, part.rows);
    if (part.data == NULL)
        part.data =
            write_columns(builder, builder->layout, builder->vectors, builder->descriptor->natts);
    part.ids = write_columns(builder, HOLO_LAYOUT_COLUMNS, identities, HOLO_IDS_COLUMNS);
    appendBinaryStringInfo(&builder->parts, (char *)&part, sizeof part);
    holo_index_writer_add(builder->index, identities);
    holo_stage_clear(builder->stage);
    MemoryContextSwitchTo(previous);
}

static void stage_slot(HoloBuilder *builder, const TupleTableSlot *slot)
{
    for (int i = 0; i < builder->width; i++)
        builder->values[i] =
            slot->tts_isnull[i]
                ? holo_blank_value(builder->types[i].type)
                : holo_value_from_datum(builder->types[i], slot->tts_values[i], &builder->scratch);
    holo_stage_add_row(builder->stage, builder->values, slot->tts_isnull);
    holo_arena_reset(&builder->scratch);
    if (holo_stage_is_full(builder->stage))
        write_part(builder);
}

/* The input slot has the row's own values. */
static void add_input(HoloBuilder *builder, HoloIdentity identity)
{
    TupleTableSlot *slot = builder->input;
    int count = builder->descriptor->natts;
    slot->tts_values[count + HOLO_IDS_ID] = Int64GetDatum(identity.id);
    slot->tts_values[count + HOLO_IDS_ROOT] = Int64GetDatum(identity.root);
    slot->tts_values[count + HOLO_IDS_XMIN] = Int64GetDatum(identity.xmin);
    memset(slot->tts_isnull + count, false, HOLO_IDS_COLUMNS);
    if (builder->sort == NULL) {
        stage_slot(builder, slot);
        return;
    }
    tuplesort_puttupleslot(builder->sort, ExecStoreVirtualTuple(slot));
    ExecClearTuple(slot);
}

void holo_builder_add_row(HoloBuilder *builder, const Datum *values, const bool *nulls,
                          HoloIdentity identity)
{
    for (int i = 0; i < builder->descriptor->natts; i++) {
        builder->input->tts_values[i] = values[i];
        builder->input->tts_isnull[i] =
            nulls[i] || TupleDescAttr(builder->descriptor, i)->attisdropped;
    }
    add_input(builder, identity);
}

static void sort_rows(HoloBuilder *builder, HoloPosition first, const HoloSelection *rows)
{
    HoloReader *reader = builder->reader;
    HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span)) {
        holo_reader_seek(reader, (HoloPosition){first.part, first.row + row});
        holo_reader_values(reader, 0, builder->descriptor->natts, builder->input->tts_values,
                           builder->input->tts_isnull);
        add_input(builder, (HoloIdentity){holo_reader_identity(reader, HOLO_IDS_ID),
                                          holo_reader_identity(reader, HOLO_IDS_ROOT),
                                          holo_reader_identity(reader, HOLO_IDS_XMIN)});
    }
}

/* The segment that holds a staged column of a part, or NULL. */
static const HoloSegment *source_of(HoloBuilder *builder, const HoloPart *part, int column)
{
    if (column >= builder->descriptor->natts)
        return part->ids != NULL ? holo_blob_segment(part->ids) : NULL;
    return TupleDescAttr(builder->descriptor, column)->attisdropped
               ? NULL
               : holo_part_column(part, column, builder->types[column].type);
}

static void open_column_readers(HoloBuilder *builder, const HoloPart *part)
{
    int count = builder->descriptor->natts;
    for (int i = 0; i < builder->width; i++) {
        const HoloSegment *segment = source_of(builder, part, i);
        if (builder->column_readers[i] == NULL)
            builder->column_readers[i] =
                holo_column_reader_join(&builder->column_readers[0], &builder->lasting);
        if (segment != NULL)
            holo_column_reader_open(builder->column_readers[i], segment, i < count ? i : i - count);
    }
}

static HoloVector load_ids(HoloPosition first, const HoloSelection *rows, HoloArena *arena)
{
    int64 *ids = HOLO_ARRAY(arena, int64, rows->count);
    HoloVector vector = {.type = HOLO_INT, .count = rows->count, .ints = ids};
    HOLO_FOR_EACH_BIT (row, rows->bits, holo_words(rows->span))
        *ids++ = holo_load_first_id(first.part->run) + first.row + (int64)row;
    return vector;
}

/* A staged column that the part does not store. */
static HoloVector implied_column(HoloBuilder *builder, HoloPosition first, int column,
                                 const HoloSelection *rows)
{
    int identity = column - builder->descriptor->natts;
    if (identity == HOLO_IDS_ID)
        return load_ids(first, rows, &builder->scratch);

    bool is_null = identity < 0;
    HoloValue value = {.integer = identity == HOLO_IDS_XMIN ? first.part->run->xmin : 0};
    if (identity < 0 && !TupleDescAttr(builder->descriptor, column)->attisdropped) {
        Datum missing = getmissingattr(builder->descriptor, column + 1, &is_null);
        if (!is_null)
            value = holo_value_from_datum(builder->types[column], missing, &builder->scratch);
    }
    return holo_vector_constant(builder->types[column].type, is_null ? NULL : &value, rows->count,
                                &builder->scratch);
}

static void stage_vectors(HoloBuilder *builder, HoloPosition first, HoloSelection *left)
{
    while (left->count > 0) {
        HoloSelection rows =
            holo_selection_first(left, HOLO_SEGMENT_ROWS - holo_stage_rows(builder->stage));
        holo_selection_remove(left, rows.bits);
        for (int i = 0; i < builder->width; i++)
            builder->vectors[i] = source_of(builder, first.part, i) == NULL
                                      ? implied_column(builder, first, i, &rows)
                                      : holo_column_reader_read(builder->column_readers[i],
                                                                first.row / HOLO_VECTOR_ROWS, &rows,
                                                                &builder->scratch);
        holo_stage_add_vectors(builder->stage, builder->vectors, rows.count);
        holo_arena_reset(&builder->scratch);
        if (holo_stage_is_full(builder->stage))
            write_part(builder);
    }
}

void holo_builder_add_part(HoloBuilder *builder, const HoloPart *part)
{
    if (builder->sort == NULL)
        open_column_readers(builder, part);
    for (uint32 index = 0; index < holo_part_vectors(part); index++) {
        holo_allocator_poll(builder->allocator);
        HoloPosition first = {part, index * HOLO_VECTOR_ROWS};
        HoloSelection rows;
        holo_part_select(part, index, holo_part_dead(part), &rows);
        if (builder->sort == NULL)
            stage_vectors(builder, first, &rows);
        else
            sort_rows(builder, first, &rows);
    }
}

static void cut_before(HoloBuilder *builder, const TupleTableSlot *slot, int column)
{
    bool is_before_cut =
        !slot->tts_isnull[column] &&
        holo_value_from_datum(builder->types[column], slot->tts_values[column], &builder->scratch)
                .integer < *builder->outlet->cut;
    if (is_before_cut != builder->is_before_cut && holo_stage_rows(builder->stage) > 0)
        write_part(builder);
    builder->is_before_cut = is_before_cut;
}

static void stage_sorted(HoloBuilder *builder)
{
    HoloOptions options;
    holo_options_of(builder->allocator->relation, &options);
    MemoryContextSwitchTo(builder->context);
    TupleTableSlot *slot =
        MakeSingleTupleTableSlot(builder->input->tts_tupleDescriptor, &TTSOpsMinimalTuple);
    tuplesort_performsort(builder->sort);
    while (tuplesort_gettupleslot(builder->sort, true, false, slot, NULL)) {
        CHECK_FOR_INTERRUPTS();
        slot_getallattrs(slot);
        if (builder->outlet != NULL && builder->outlet->cut != NULL)
            cut_before(builder, slot, options.cluster[0].attnum - 1);
        stage_slot(builder, slot);
    }
    tuplesort_end(builder->sort);
}

HoloRun *holo_builder_finish(HoloBuilder *builder)
{
    MemoryContext previous = CurrentMemoryContext;
    if (builder->sort != NULL)
        stage_sorted(builder);
    if (holo_stage_rows(builder->stage) > 0)
        write_part(builder);

    MemoryContextSwitchTo(builder->result_context);
    if (builder->outlet != NULL)
        builder->outlet->finish(builder->outlet, builder->allocator);
    HoloRun *run = palloc0(sizeof *run);
    run->is_frozen = true;
    run->sort_hash = holo_sort_hash(builder->allocator->relation);
    run->parts = (HoloPart *)builder->parts.data;
    run->part_count = builder->parts.len / sizeof(HoloPart);
    holo_index_writer_finish(builder->index, builder->allocator, builder->memory, run);
    MemoryContextSwitchTo(previous);
    MemoryContextDelete(builder->context);
    return run->part_count > 0 ? run : NULL;
}
