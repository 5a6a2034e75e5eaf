#include "core/expr/letter_case.h"

#include "core/base/threads.h"
#include "core/expr/kernel.h"
#include "core/expr/scan_text.h"
#include "core/expr/text.h"

#define BLOCK_BYTES 2048

typedef struct PageRequest {
    HoloCaseMap *map;
    uint32_t page;
} PageRequest;

static void load_page(void *argument)
{
    PageRequest *request = argument;
    if (request->map->pages[request->page] == NULL)
        request->map->load(request->map, request->page);
}

HOLO_INLINE uint32_t entry_of(HoloCaseMap *map, uint32_t character)
{
    uint32_t page = character / HOLO_CASE_PAGE;
    if (page >= HOLO_CASE_PAGES)
        return 0;
    const uint32_t *entries = atomic_load_explicit(&map->pages[page], memory_order_acquire);
    if (__builtin_expect(entries == NULL, 0)) {
        holo_host_call(load_page, &(PageRequest){map, page});
        entries = map->pages[page];
    }
    return entries[character % HOLO_CASE_PAGE];
}

static size_t length_of_entry(uint32_t entry)
{
    return (holo_bit_width(entry) + 7) / 8;
}

bool holo_change_character(HoloCaseMap *map, uint32_t character, uint32_t *changed)
{
    uint32_t entry = entry_of(map, character);
    size_t length = 0;
    *changed = holo_read_character((const char *)&entry, &length);
    return length == length_of_entry(entry);
}

/* For any text. Returns false if it needs the host. */
static bool change_text(HoloCaseMap *map, HoloBytes text, HoloArena *arena, HoloBytes *changed)
{
    if (text.length > HOLO_MAX_TEXT_BYTES)
        return false;
    holo_poll_for(text.length);
    char *start = holo_alloc_aligned(arena, 2 * text.length + sizeof(uint32_t), 1);
    char *to = start;
    for (size_t at = 0; at < text.length;) {
        uint32_t entry = holo_continues_character(text.data[at])
                             ? 0
                             : entry_of(map, holo_read_character(text.data, &at));
        if (entry == 0 || at > text.length)
            return false;
        memcpy(to, &entry, sizeof entry);
        to += length_of_entry(entry);
    }
    *changed = (HoloBytes){start, (size_t)(to - start)};
    return true;
}

/* Copies a block with its ASCII letters changed, and flags where longer characters start. */
HOLO_INLINE void change_ascii_body(const uint8_t *from, uint32_t count, uint8_t first,
                                   uint8_t *restrict to, uint8_t *restrict flags)
{
    for (uint32_t at = 0; at < count; at++) {
        to[at] = from[at] ^ ((uint8_t)(from[at] - first) < 26 ? 0x20 : 0);
        flags[at] = from[at] >= 0xC0;
    }
}
HOLO_DISPATCH(void, change_ascii,
              (const uint8_t *from, uint32_t count, uint8_t first, uint8_t *to, uint8_t *flags),
              (from, count, first, to, flags))

/* Overwrites the copy of a character, unless its length would change. */
HOLO_INLINE bool change_in_place(HoloCaseMap *map, const char *from, size_t room, char *to)
{
    const uint8_t *bytes = (const uint8_t *)from;
    if (bytes[0] < 0xE0) {
        uint32_t entry = entry_of(map, (uint32_t)((bytes[0] & 0x1F) << 6 | (bytes[1] & 0x3F)));
        memcpy(to, &entry, 2);
        return entry - 0x100 < 0xFF00;
    }
    size_t length = 0;
    uint32_t entry = entry_of(map, holo_read_character(from, &length));
    if (length != length_of_entry(entry) || length > room)
        return false;
    for (size_t i = 0; i < length; i++)
        to[i] = (char)(entry >> (8 * i));
    return true;
}

/* Changes texts that lie end to end, and flags each for which that does not keep the length. */
static void change_stretch(HoloCaseMap *map, const HoloBytes *texts, HoloBytes stretch, char *to,
                           bool *is_unusual)
{
    for (size_t start = 0; start < stretch.length;) {
        /* A block ends between characters, so that the next does not overwrite one. */
        size_t end = HOLO_MIN(start + BLOCK_BYTES, stretch.length);
        for (int i = 0; i < 3 && end < stretch.length; i++)
            end -= holo_continues_character(stretch.data[end]);
        uint32_t count = (uint32_t)(end - start);
        uint8_t flags[BLOCK_BYTES];
        uint64_t starts[BLOCK_BYTES / 64];
        change_ascii((const uint8_t *)stretch.data + start, count, map->is_upper ? 'a' : 'A',
                     (uint8_t *)to + start, flags);
        holo_mark_flags(flags, count, starts);
        HOLO_FOR_EACH_BIT (offset, starts, holo_words(count)) {
            size_t at = start + offset;
            if (change_in_place(map, stretch.data + at, stretch.length - at, to + at))
                continue;
            for (; texts->data + texts->length <= stretch.data + at; texts++)
                is_unusual++;
            *is_unusual = true;
        }
        start = end;
        holo_poll_for(count);
    }
}

void holo_change_cases(HoloCall *call, HoloCaseMap *map, HoloBytes *changed)
{
    const HoloBytes *texts = call->arguments[0].bytes;
    bool is_unusual[HOLO_VECTOR_ROWS];
    memset(is_unusual, !map->is_usual_on_ascii, call->count);
    for (uint32_t row = 0, count; row < call->count && map->is_usual_on_ascii; row += count) {
        HoloBytes stretch = holo_stretch_of(texts + row, call->count - row, &count);
        char *to = holo_alloc_aligned(call->arena, stretch.length + 1, 1);
        change_stretch(map, texts + row, stretch, to, is_unusual + row);
        for (uint32_t i = row; i < row + count; i++)
            changed[i] = (HoloBytes){to + (texts[i].data - stretch.data), texts[i].length};
    }
    for (uint32_t row = 0; row < call->count; row++) {
        if (is_unusual[row] && !change_text(map, texts[row], call->arena, &changed[row])) {
            changed[row] = holo_empty_bytes;
            holo_decline(call, row);
        }
    }
}

static void change_case(HoloCall *call)
{
    holo_change_cases(call, (HoloCaseMap *)call->expr->prepared, call->bytes);
}

const HoloKernel holo_letter_case_kernel = {.run = change_case, .cost = 30};

/* ICU's words run on across most signs, and in Dutch "ij" is one letter. */
static bool is_plain_for_icu(uint8_t sign, bool is_letter, bool is_second)
{
    return is_letter ? !is_second || (sign | 0x20) != 'j' : sign == ' ' || sign == '-';
}

HOLO_INLINE bool capitalize_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = call->arguments[0].bytes[row];
    holo_poll_for(text.length);
    char *to = holo_alloc_aligned(call->arena, text.length + 1, 1);
    for (size_t at = 0, word_length = 0; at < text.length; at++) {
        uint8_t sign = (uint8_t)text.data[at];
        bool is_letter = (uint8_t)((sign | 0x20) - 'a') < 26;
        if (sign >= 0x80 ||
            (call->expr->variant != 0 && !is_plain_for_icu(sign, is_letter, word_length == 1)))
            return false;
        to[at] = (char)(!is_letter ? sign : word_length == 0 ? sign & ~0x20 : sign | 0x20);
        word_length = is_letter || (sign >= '0' && sign <= '9') ? word_length + 1 : 0;
    }
    call->bytes[row] = (HoloBytes){to, text.length};
    return true;
}
HOLO_BY_ROW(capitalize)

const HoloKernel holo_capitalize_kernel = {.run = capitalize, .cost = 30};
