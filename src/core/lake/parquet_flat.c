#include "core/lake/parquet_flat.h"

#include "core/codec/marks.h"

typedef struct HoloFlatPage {
    struct HoloFlatPage *next;
    uint64_t first_row;
    uint64_t end_row;
    HoloPageValues values;

    /* If it has NULLs: a bit for each row with a value, and the values before each word of them. */
    bool has_nulls;
    HoloBuffer present;
    HoloBuffer ranks;
} Page;

/* The rows of a vector that lie in one page. */
typedef struct Piece {
    Page *page;
    uint32_t first_row; /* within the page */
    HoloSelection rows;
} Piece;

HoloFlatReader holo_flat_reader(HoloMemory *memory)
{
    return (HoloFlatReader){.column = holo_parquet_column(memory), .memory = memory};
}

static void drop_pages_outside(HoloFlatReader *reader, uint64_t first_row, uint64_t end_row)
{
    for (Page **link = &reader->held; *link != NULL;) {
        Page *page = *link;
        if (page->first_row < end_row && page->end_row > first_row) {
            link = &page->next;
            continue;
        }
        *link = page->next;
        page->next = reader->spare;
        reader->spare = page;
    }
}

void holo_flat_reader_forget(HoloFlatReader *reader)
{
    drop_pages_outside(reader, 0, 0);
}

void holo_flat_reader_free(HoloFlatReader *reader)
{
    holo_flat_reader_forget(reader);
    while (reader->spare != NULL) {
        Page *page = reader->spare;
        reader->spare = page->next;
        holo_page_values_free(&page->values);
        holo_buffer_free(&page->present, reader->memory);
        holo_buffer_free(&page->ranks, reader->memory);
        holo_block_free(reader->memory, page);
    }
    holo_parquet_column_free(&reader->column);
}

static void read_bit_packed_presence(const HoloRawPage *raw, uint64_t *present)
{
    memset(present, 0, (holo_words(raw->entry_count) + 1) * sizeof *present);
    for (size_t row = 0; row < raw->entry_count; row++)
        if (raw->definitions.input.next[row / 8] >> (7 - row % 8) & 1)
            holo_set_bit(present, row);
}

/* Returns the number of values. It borrows the decoder that the page's codes will have. */
static uint32_t read_presence(Page *page, const HoloRawPage *raw, HoloMemory *memory)
{
    HoloParquetRuns *runs = &page->values.codes;
    uint32_t rows = raw->entry_count;
    uint32_t level;
    holo_runs_open(runs, raw->definitions.input, 1);
    if (!raw->definitions.is_bit_packed && holo_runs_repeat(runs, 0, rows, &level) && level == 1)
        return rows;
    size_t words = holo_words(rows);
    uint64_t *present =
        holo_buffer_reserve(&page->present, memory, (words + 1) * sizeof *present, 0);
    uint32_t *ranks = holo_buffer_reserve(&page->ranks, memory, words * sizeof *ranks, 0);
    if (raw->definitions.is_bit_packed)
        read_bit_packed_presence(raw, present);
    else
        holo_runs_read_bits(runs, rows, present);
    uint32_t count = 0;
    for (size_t word = 0; word < words; word++) {
        ranks[word] = count;
        count += (uint32_t)__builtin_popcountll(present[word]);
    }
    return count;
}

static Page *load_page(HoloFlatReader *reader, HoloPagePlace place)
{
    HoloParquetColumn *column = &reader->column;
    if (reader->spare == NULL) {
        reader->spare = holo_block_alloc(reader->memory, sizeof(Page));
        *reader->spare = (Page){.values = holo_page_values(reader->memory)};
    }
    Page *page = reader->spare;
    HoloRawPage raw = holo_pager_read(&column->pages, place, &page->values.bytes);
    uint32_t count = column->pages.leaf->definition_level > 0
                         ? read_presence(page, &raw, reader->memory)
                         : raw.entry_count;
    holo_page_values_open(&page->values, column, &raw, count);
    page->has_nulls = count < raw.entry_count;
    page->first_row = place.first_row;
    page->end_row = place.end_row;
    reader->spare = page->next;
    page->next = reader->held;
    return reader->held = page;
}

static Page *page_of(HoloFlatReader *reader, uint64_t row)
{
    for (Page *page = reader->held; page != NULL; page = page->next)
        if (page->first_row <= row && row < page->end_row)
            return page;
    HoloPager *pages = &reader->column.pages;
    return load_page(reader, holo_pager_place(pages, holo_pager_locate(pages, row)));
}

static void select_bits(const uint64_t *bits, size_t first, uint32_t span, HoloSelection *out)
{
    /* The copy touches a word past the end of each side. */
    uint64_t from[HOLO_VECTOR_WORDS + 2] = {0};
    uint64_t to[HOLO_VECTOR_WORDS + 1] = {0};
    memcpy(from, bits + first / 64, holo_words(first % 64 + span) * sizeof *from);
    holo_copy_bits(from, first % 64, to, 0, span);
    memcpy(out->bits, to, sizeof out->bits);
    out->span = span;
    holo_selection_recount(out);
}

/* The first selected row from `from` on, of which there is one. */
static uint32_t next_selected(const HoloSelection *rows, uint32_t from)
{
    size_t word = from / 64;
    uint64_t bits = rows->bits[word] & UINT64_MAX << from % 64;
    while (bits == 0)
        bits = rows->bits[++word];
    return (uint32_t)(word * 64) + (uint32_t)__builtin_ctzll(bits);
}

/* Gives the piece that has the next selected row from `*from` on, and moves past it. */
static void next_piece(HoloFlatReader *reader, uint64_t first_row, const HoloSelection *rows,
                       uint32_t *from, Piece *piece)
{
    Page *page = page_of(reader, first_row + next_selected(rows, *from));
    uint32_t start = (uint32_t)(HOLO_MAX(page->first_row, first_row) - first_row);
    *from = (uint32_t)HOLO_MIN(page->end_row - first_row, rows->span);
    piece->page = page;
    piece->first_row = (uint32_t)(first_row + start - page->first_row);
    if (*from - start == rows->span)
        piece->rows = *rows;
    else
        select_bits(rows->bits, start, *from - start, &piece->rows);
}

static size_t element_width(const HoloVector *vector)
{
    return vector->dictionary != NULL ? sizeof(uint32_t) : holo_type_width(vector->type);
}

static const uint64_t *nulls_of(const HoloSelection *present, HoloArena *arena)
{
    HoloSelection *absent = HOLO_ARRAY(arena, HoloSelection, 1);
    *absent = *present;
    holo_marks_invert(absent);
    return absent->bits;
}

/* A NULL row repeats some value, so that it lies in the vector's range and dictionary. */
static HoloVector spread(HoloVector values, const HoloSelection *present, HoloArena *arena)
{
    size_t width = element_width(&values);
    void *out = holo_alloc(arena, (present->span + HOLO_GROUP) * width);
    size_t next = 0;
    if (values.type != HOLO_BYTES) {
        for (size_t row = 0; row < present->span + HOLO_GROUP; row++)
            ((int64_t *)out)[row] = values.ints[0];
        holo_spread_patches(present, values.ints, out);
    } else if (values.dictionary != NULL) {
        for (size_t row = 0; row < present->span; next += holo_bit(present->bits, row++))
            ((uint32_t *)out)[row] = values.codes[HOLO_MIN(next, values.count - 1)];
    } else {
        for (size_t row = 0; row < present->span; next += holo_bit(present->bits, row++))
            ((HoloBytes *)out)[row] =
                (HoloBytes){values.bytes[HOLO_MIN(next, values.count - 1)].data,
                            values.bytes[HOLO_MIN(next, values.count - 1)].length *
                                holo_bit(present->bits, row)};
    }
    values.values = out;
    values.count = present->span;
    values.nulls = nulls_of(present, arena);
    return values;
}

static HoloVector read_piece(const Piece *piece, HoloType type, HoloArena *arena)
{
    Page *page = piece->page;
    const HoloSelection *rows = &piece->rows;
    HoloValue value;
    if (!page->has_nulls)
        return holo_page_values_repeat(&page->values, piece->first_row, rows->span, &value)
                   ? holo_vector_constant(type, &value, rows->count, arena)
                   : holo_page_values_read(&page->values, piece->first_row, rows, arena);

    const uint64_t *bits = page->present.data;
    size_t word = piece->first_row / 64;
    uint32_t first_value =
        ((const uint32_t *)page->ranks.data)[word] +
        (uint32_t)__builtin_popcountll(bits[word] & ~(UINT64_MAX << piece->first_row % 64));
    HoloSelection present;
    HoloSelection wanted;
    select_bits(bits, piece->first_row, rows->span, &present);
    holo_marks_among(rows, &present, &wanted);
    if (wanted.count == 0)
        return holo_vector_constant(type, NULL, rows->count, arena);
    HoloVector values = holo_page_values_read(&page->values, first_value, &wanted, arena);
    if (wanted.count == rows->count)
        return values;
    HoloSelection placed;
    holo_marks_among(&present, rows, &placed);
    return spread(values, &placed, arena);
}

/* Pieces that are being laid end to end. They stay codes for as long as all of them are. */
typedef struct Joining {
    HoloVector vector;
    uint32_t room;
    uint64_t *nulls;
    bool has_nulls;
} Joining;

static void widen(Joining *joining, HoloArena *arena)
{
    HoloVector *vector = &joining->vector;
    HoloBytes *bytes = HOLO_ARRAY(arena, HoloBytes, joining->room);
    vector->dictionary->fetch(vector->dictionary, vector->codes, vector->count, arena, bytes);
    vector->dictionary = NULL;
    vector->bytes = bytes;
}

static void join(Joining *joining, HoloVector piece, HoloArena *arena)
{
    HoloVector *vector = &joining->vector;
    if (vector->count == 0) {
        vector->dictionary = piece.dictionary;
        vector->values = holo_alloc(arena, joining->room * element_width(vector));
    }
    if (vector->dictionary != NULL && piece.dictionary == NULL)
        widen(joining, arena);
    if (vector->dictionary == NULL)
        piece = holo_vector_flatten(&piece, arena);
    size_t width = element_width(vector);
    memcpy((char *)vector->values + vector->count * width, piece.values, piece.count * width);
    if (piece.nulls != NULL)
        holo_copy_bits(piece.nulls, 0, joining->nulls, vector->count, piece.count);
    joining->has_nulls |= piece.nulls != NULL;
    vector->count += piece.count;
}

HoloVector holo_flat_reader_read(HoloFlatReader *reader, uint64_t first_row,
                                 const HoloSelection *rows, HoloArena *arena)
{
    HoloType type = holo_lake_representation(reader->column.conversion.type);
    drop_pages_outside(reader, first_row, first_row + rows->span);
    uint32_t from = 0;
    Piece piece;
    next_piece(reader, first_row, rows, &from, &piece);
    if (piece.rows.count == rows->count)
        return read_piece(&piece, type, arena);

    Joining joining = {.vector = {.type = type},
                       .room = rows->count,
                       .nulls = HOLO_ZEROS(arena, uint64_t, HOLO_VECTOR_WORDS + 1)};
    join(&joining, read_piece(&piece, type, arena), arena);
    while (joining.vector.count < rows->count) {
        next_piece(reader, first_row, rows, &from, &piece);
        join(&joining, read_piece(&piece, type, arena), arena);
    }
    joining.vector.nulls = joining.has_nulls ? joining.nulls : NULL;
    holo_vector_measure(&joining.vector);
    return joining.vector;
}
