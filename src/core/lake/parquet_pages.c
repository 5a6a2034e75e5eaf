#include "core/lake/parquet_pages.h"

#include <zlib.h>

#include "core/base/threads.h"
#include "core/lake/parquet_codec.h"
#include "core/lake/parquet_runs.h"

/* Headers are rarely over a hundred bytes, but may hold two values of any length as bounds. */
#define USUAL_HEADER 256
#define MAX_HEADER ((size_t)64 << 20)

/* A smaller read costs as much. A larger window is given back once its page is decompressed. */
#define LEAST_READ ((size_t)4 << 10)
#define MOST_KEPT ((size_t)16 << 20)

typedef struct Header {
    uint32_t size; /* of itself */
    int32_t type;
    int32_t plain_size;
    int32_t stored_size;
    bool has_checksum;
    uint32_t checksum;
    bool is_compressed;

    /* The fields of the header for its type, by their ids. */
    int32_t details[7];
} Header;

enum {
    ENTRY_COUNT = 1,
    V1_ENCODING = 2, /* of a dictionary page too */
    V1_DEFINITION_ENCODING = 3,
    V1_REPETITION_ENCODING = 4,
    V2_ROW_COUNT = 3,
    V2_ENCODING = 4,
    V2_DEFINITION_SIZE = 5,
    V2_REPETITION_SIZE = 6,
    V2_IS_COMPRESSED = 7,
};

static void check(bool condition)
{
    holo_check_stored(condition, "page header");
}

static HoloMemory *memory_of(const HoloPager *pages)
{
    return pages->places.memory;
}

static uint64_t end_of(HoloByteRange range)
{
    return range.offset + range.length;
}

void holo_pager_open(HoloPager *pages, const HoloParquetFooter *footer, uint32_t group,
                     uint32_t leaf)
{
    pages->object = footer->file.object;
    pages->chunk = &footer->groups[group][leaf];
    pages->leaf = footer->schema.leaves[leaf];
    pages->rows = footer->file.group_rows[group];
    pages->places.size = 0;
    pages->has_index = false;
    pages->next_header = pages->chunk->pages.offset;
    pages->held.length = 0;
    if (pages->chunk->refusal != NULL)
        holo_raise(HOLO_UNSUPPORTED, "unsupported %s", pages->chunk->refusal);
}

static void release_window(HoloPager *pages)
{
    holo_buffer_free(&pages->window, memory_of(pages));
    pages->held.length = 0;
}

void holo_pager_free(HoloPager *pages)
{
    release_window(pages);
    holo_buffer_free(&pages->spare, memory_of(pages));
    holo_output_free(&pages->places);
}

HoloInput holo_pager_view(HoloPager *pages, HoloByteRange range)
{
    holo_check_stored(holo_parquet_is_within(pages->object, range), "footer");
    if (pages->held.length == 0 || range.offset < pages->held.offset ||
        end_of(range) > end_of(pages->held)) {
        /* Within the chunk, the next header comes along. */
        HoloByteRange chunk = pages->chunk->pages;
        HoloByteRange wanted = range;
        if (range.offset >= chunk.offset && end_of(range) <= end_of(chunk))
            wanted.length = HOLO_MIN(HOLO_MAX(range.length + USUAL_HEADER, LEAST_READ),
                                     end_of(chunk) - range.offset);
        pages->held.length = 0;
        holo_object_read(pages->object, wanted,
                         holo_buffer_reserve(&pages->window, memory_of(pages), wanted.length, 0));
        pages->held = wanted;
    }
    return holo_input((const char *)pages->window.data + (range.offset - pages->held.offset),
                      range.length);
}

static void parse_details(HoloThrift *in, HoloThriftType type, Header *header)
{
    for (HoloThriftField field = holo_thrift_enter(in, type); holo_thrift_next(in, &field);) {
        if (field.id == V2_IS_COMPRESSED)
            header->is_compressed = holo_thrift_boolean(in, field.type);
        else if (field.id >= ENTRY_COUNT && field.id < V2_IS_COMPRESSED)
            header->details[field.id] = holo_thrift_int32(in, field.type);
        else
            holo_thrift_skip(in, field.type);
    }
}

/* Returns false if it is damaged, or longer than the input. */
static bool parse_header(HoloInput input, Header *header)
{
    HoloThrift in = {.input = input};
    *header = (Header){.type = -1, .is_compressed = true};
    for (HoloThriftField field = holo_thrift_enter(&in, HOLO_THRIFT_STRUCT);
         holo_thrift_next(&in, &field);) {
        if (field.id == 1) {
            header->type = holo_thrift_int32(&in, field.type);
        } else if (field.id == 2) {
            header->plain_size = holo_thrift_int32(&in, field.type);
        } else if (field.id == 3) {
            header->stored_size = holo_thrift_int32(&in, field.type);
        } else if (field.id == 4) {
            header->has_checksum = true;
            header->checksum = (uint32_t)holo_thrift_integer(&in, field.type);
        } else if (field.id >= 5 && field.id <= 8) {
            parse_details(&in, field.type, header);
        } else {
            holo_thrift_skip(&in, field.type);
        }
    }
    header->size = (uint32_t)(in.input.next - input.next);
    return !in.has_failed;
}

static void check_header(const Header *header, uint64_t room)
{
    check(header->type >= 0 && header->plain_size >= 0 && header->stored_size >= 0 &&
          header->details[ENTRY_COUNT] >= 0 &&
          (uint64_t)header->size + (uint64_t)header->stored_size <= room);
    if ((uint32_t)HOLO_MAX(header->plain_size, header->stored_size) > HOLO_PARQUET_MAX_PAGE_BYTES)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a page of more than %u MB",
                   HOLO_PARQUET_MAX_PAGE_BYTES >> 20);
    if ((uint32_t)header->details[ENTRY_COUNT] > HOLO_PARQUET_MAX_PAGE_VALUES)
        holo_raise(HOLO_LIMIT_EXCEEDED, "a page of more than %u values",
                   HOLO_PARQUET_MAX_PAGE_VALUES);
}

static Header read_header(HoloPager *pages, uint64_t offset)
{
    uint64_t room = end_of(pages->chunk->pages) - offset;
    Header header;
    for (size_t length = USUAL_HEADER;; length *= 8) {
        HoloByteRange range = {offset, HOLO_MIN(length, room)};
        if (parse_header(holo_pager_view(pages, range), &header))
            break;
        check(length < HOLO_MIN(room, MAX_HEADER));
    }
    check_header(&header, room);
    return header;
}

static HoloByteRange page_bytes(uint64_t offset, const Header *header)
{
    return (HoloByteRange){offset, (uint64_t)header->size + (uint64_t)header->stored_size};
}

static HoloPageLevels take_v1_levels(HoloInput *input, int encoding, unsigned greatest,
                                     uint32_t count)
{
    uint32_t size = 0;
    if (greatest > 0 && encoding == HOLO_PARQUET_RLE)
        memcpy(&size, holo_take_bytes(input, sizeof size), sizeof size);
    else if (greatest > 0 && encoding == HOLO_PARQUET_BIT_PACKED)
        size = (uint32_t)(((uint64_t)count * holo_bit_width(greatest) + 7) / 8);
    else if (greatest > 0)
        holo_raise(HOLO_UNSUPPORTED, "unsupported encoding number %d of levels", encoding);
    return (HoloPageLevels){holo_input(holo_take_bytes(input, size), size),
                            encoding == HOLO_PARQUET_BIT_PACKED};
}

static HoloRawPage split_page(const Header *header, const HoloParquetNode *leaf, HoloInput input)
{
    const int32_t *details = header->details;
    HoloRawPage page = {.entry_count = (uint32_t)details[ENTRY_COUNT],
                        .encoding = details[V1_ENCODING]};
    if (header->type == HOLO_PARQUET_DATA_PAGE) {
        page.repetitions = take_v1_levels(&input, details[V1_REPETITION_ENCODING],
                                          leaf->repetition_level, page.entry_count);
        page.definitions = take_v1_levels(&input, details[V1_DEFINITION_ENCODING],
                                          leaf->definition_level, page.entry_count);
    } else if (header->type == HOLO_PARQUET_DATA_PAGE_V2) {
        size_t size = (size_t)details[V2_REPETITION_SIZE];
        page.repetitions.input = holo_input(holo_take_bytes(&input, size), size);
        size = (size_t)details[V2_DEFINITION_SIZE];
        page.definitions.input = holo_input(holo_take_bytes(&input, size), size);
        page.encoding = details[V2_ENCODING];
    }
    page.values = input;
    return page;
}

static HoloRawPage unpack_page(HoloPager *pages, const Header *header, HoloInput input,
                               HoloBuffer *into)
{
    holo_take_bytes(&input, header->size);
    size_t stored = (size_t)header->stored_size;
    size_t plain = (size_t)header->plain_size;
    HoloInput body = holo_input(holo_take_bytes(&input, stored), stored);
    holo_check_stored(!header->has_checksum || crc32_z(0, body.next, stored) == header->checksum,
                      "page (its checksum is wrong)");

    int codec = pages->chunk->codec;
    size_t levels = 0;
    if (header->type == HOLO_PARQUET_DATA_PAGE_V2) {
        levels = (size_t)(uint32_t)header->details[V2_REPETITION_SIZE] +
                 (uint32_t)header->details[V2_DEFINITION_SIZE];
        check(levels <= HOLO_MIN(stored, plain));
        codec = header->is_compressed ? codec : HOLO_PARQUET_UNCOMPRESSED;
    }
    const uint8_t *stored_levels = holo_take_bytes(&body, levels);
    holo_parquet_check_codec(codec, body, plain - levels);
    uint8_t *to = holo_buffer_reserve(into, memory_of(pages), plain, 0);
    memcpy(to, stored_levels, levels);
    holo_parquet_decompress(codec, body, to + levels, plain - levels);
    if (pages->window.capacity > MOST_KEPT)
        release_window(pages);
    return split_page(header, pages->leaf, holo_input(to, plain));
}

static bool is_data_page(const Header *header)
{
    return header->type == HOLO_PARQUET_DATA_PAGE || header->type == HOLO_PARQUET_DATA_PAGE_V2;
}

HoloRawPage holo_pager_read(HoloPager *pages, HoloPagePlace place, HoloBuffer *into)
{
    HoloInput input = holo_pager_view(pages, place.bytes);
    Header header;
    check(parse_header(input, &header) && is_data_page(&header));
    check_header(&header, place.bytes.length);
    uint64_t entries = (uint64_t)header.details[ENTRY_COUNT];
    check(pages->leaf->repetition_level > 0 ? entries <= pages->chunk->entry_count
                                            : entries == place.end_row - place.first_row);
    return unpack_page(pages, &header, input, into);
}

HoloRawPage holo_pager_read_dictionary(HoloPager *pages, HoloBuffer *into)
{
    uint64_t offset = pages->chunk->pages.offset;
    Header header = read_header(pages, offset);
    holo_check_stored(header.type == HOLO_PARQUET_DICTIONARY_PAGE, "or missing dictionary page");
    return unpack_page(pages, &header, holo_pager_view(pages, page_bytes(offset, &header)), into);
}

void holo_page_decode_levels(HoloPageLevels levels, unsigned greatest, uint32_t count, uint8_t *out,
                             HoloMemory *memory)
{
    unsigned width = holo_bit_width(greatest);
    if (width == 0) {
        memset(out, 0, count);
        return;
    }
    HoloParquetRuns runs = {.marks.memory = memory};
    holo_runs_open(&runs, levels.input, width);
    uint32_t numbers[HOLO_VECTOR_ROWS + HOLO_RUNS_SPILL];
    uint32_t highest = 0;
    for (uint32_t first = 0; first < count; first += HOLO_VECTOR_ROWS) {
        uint32_t taken = HOLO_MIN(count - first, HOLO_VECTOR_ROWS);
        if (!levels.is_bit_packed)
            holo_runs_read(&runs, first, taken, numbers);
        for (size_t i = 0; i < taken && levels.is_bit_packed; i++) {
            size_t bit = (first + i) * width;
            uint64_t word = __builtin_bswap64(holo_load_word(levels.input.next + bit / 8));
            numbers[i] = (uint32_t)(word << bit % 8 >> (64 - width));
        }
        for (uint32_t i = 0; i < taken; i++) {
            highest = HOLO_MAX(highest, numbers[i]);
            out[first + i] = (uint8_t)numbers[i];
        }
    }
    holo_runs_free(&runs);
    holo_check_stored(highest <= greatest, "levels");
}

/* Only its levels tell how many rows start in a v1 page of a repeated leaf. */
static uint64_t count_rows(HoloPager *pages, const Header *header, HoloByteRange bytes)
{
    uint32_t entries = (uint32_t)header->details[ENTRY_COUNT];
    if (pages->leaf->repetition_level == 0)
        return entries;
    if (header->type == HOLO_PARQUET_DATA_PAGE_V2)
        return (uint32_t)header->details[V2_ROW_COUNT];
    HoloRawPage page = holo_pager_read(pages, (HoloPagePlace){.bytes = bytes}, &pages->spare);
    uint8_t *levels = holo_block_alloc(memory_of(pages), entries);
    holo_page_decode_levels(page.repetitions, pages->leaf->repetition_level, entries, levels,
                            memory_of(pages));
    uint32_t rows = 0;
    for (uint32_t i = 0; i < entries; i++)
        rows += levels[i] == 0;
    holo_block_free(memory_of(pages), levels);
    return rows;
}

static uint64_t rows_found(const HoloPager *pages)
{
    uint32_t found = holo_pager_found(pages);
    return found > 0 ? holo_pager_place(pages, found - 1).end_row : 0;
}

/* Returns false at the chunk's end. */
static bool find_next_page(HoloPager *pages)
{
    while (!pages->has_index && pages->next_header < end_of(pages->chunk->pages)) {
        holo_poll();
        Header header = read_header(pages, pages->next_header);
        HoloPagePlace place = {page_bytes(pages->next_header, &header), rows_found(pages), 0};
        bool has_entries = is_data_page(&header) && header.details[ENTRY_COUNT] > 0;
        if (has_entries) {
            place.end_row = place.first_row + count_rows(pages, &header, place.bytes);
            check(place.end_row <= pages->rows);
            holo_put_bytes(&pages->places, &place, sizeof place);
        }
        pages->next_header = end_of(place.bytes);
        if (has_entries)
            return true;
    }
    return false;
}

static HoloPagePlace read_location(HoloThrift *in, HoloThriftType type)
{
    HoloPagePlace place = {0};
    uint64_t *const fields[] = {&place.bytes.offset, &place.bytes.length, &place.first_row};
    for (HoloThriftField field = holo_thrift_enter(in, type); holo_thrift_next(in, &field);)
        if (field.id >= 1 && field.id <= 3)
            *fields[field.id - 1] = (uint64_t)holo_thrift_integer(in, field.type);
        else
            holo_thrift_skip(in, field.type);
    return place;
}

static void read_locations(HoloPager *pages, HoloThrift *in, HoloThriftType type,
                           HoloOutput *places)
{
    HoloThriftType element;
    HoloPagePlace *last = NULL;
    uint64_t end = end_of(pages->chunk->pages);
    for (uint32_t left = holo_thrift_list(in, type, &element); left > 0; left--) {
        HoloPagePlace place = read_location(in, element);
        bool follows =
            last == NULL
                ? place.first_row == 0 && place.bytes.offset >= pages->chunk->pages.offset
                : place.first_row >= last->first_row && place.bytes.offset >= end_of(last->bytes);
        holo_check_stored(follows && place.first_row <= pages->rows && place.bytes.offset < end &&
                              place.bytes.length - 1 < end - place.bytes.offset,
                          "offset index");
        if (last != NULL)
            last->end_row = place.first_row;
        place.end_row = pages->rows;
        last = memcpy(holo_output_extend(places, sizeof place), &place, sizeof place);
    }
}

bool holo_pager_use_index(HoloPager *pages)
{
    if (pages->has_index || pages->chunk->offset_index.length == 0)
        return pages->has_index;
    HoloThrift in = {.input = holo_pager_view(pages, pages->chunk->offset_index)};
    HoloOutput places = {.memory = memory_of(pages)};
    for (HoloThriftField field = holo_thrift_enter(&in, HOLO_THRIFT_STRUCT);
         holo_thrift_next(&in, &field);)
        if (field.id == 1 && places.size == 0)
            read_locations(pages, &in, field.type, &places);
        else
            holo_thrift_skip(&in, field.type);
    holo_check_stored(!in.has_failed && places.size > 0, "offset index");
    holo_output_free(&pages->places);
    pages->places = places;
    pages->has_index = true;
    return true;
}

uint32_t holo_pager_locate(HoloPager *pages, uint64_t row)
{
    /* Near the last page found, a header is at hand, and the index would be another read. */
    if (row >= rows_found(pages) + HOLO_VECTOR_ROWS || pages->leaf->repetition_level > 0)
        holo_pager_use_index(pages);
    while (row >= rows_found(pages))
        holo_check_stored(find_next_page(pages), "column chunk (it lacks rows)");
    uint32_t low = 0;
    for (uint32_t high = holo_pager_found(pages) - 1; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (holo_pager_place(pages, middle).end_row <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool holo_pager_reach(HoloPager *pages, uint32_t number)
{
    return number < holo_pager_found(pages) || find_next_page(pages);
}
