#include "core/expr/letter_case.h"

#include "core/base/threads.h"
#include "core/expr/kernel.h"
#include "core/expr/scan_text.h"
#include "core/expr/text.h"

#define HIGH_BITS UINT64_C(0x8080808080808080)
#define STRETCH_BYTES 16384

typedef uint8_t Block __attribute__((vector_size(16)));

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

/* Changes the ASCII at the start of a text, and returns its length. May write a register more. */
HOLO_INLINE size_t change_ascii(HoloBytes text, unsigned first, char *to)
{
    for (size_t at = 0; at < text.length; at += sizeof(Block)) {
        Block block;
        memcpy(&block, text.data + at, sizeof block);
        Block changed = block ^ ((Block)((Block)(block - (uint8_t)first) < 26) & 0x20);
        memcpy(to + at, &changed, sizeof changed);
        uint64_t halves[2];
        memcpy(halves, &block, sizeof halves);
        if (((halves[0] | halves[1]) & HIGH_BITS) == 0)
            continue;
        bool is_in_second = (halves[0] & HIGH_BITS) == 0;
        size_t run = 8 * (size_t)is_in_second +
                     (size_t)__builtin_ctzll(halves[is_in_second] & HIGH_BITS) / 8;
        return HOLO_MIN(at + run, text.length);
    }
    return text.length;
}

/* Returns the end of what it wrote, or NULL if the text needs the host. */
static char *change_text(HoloCaseMap *map, HoloBytes text, char *to)
{
    unsigned first = map->is_upper ? 'a' : 'A';
    bool is_usual = map->is_usual_on_ascii;
    for (size_t at = 0; at < text.length;) {
        const uint8_t *bytes = (const uint8_t *)text.data + at;
        if (is_usual && bytes[0] < 0x80) {
            size_t run = change_ascii(holo_slice(text, at, text.length), first, to);
            to += run;
            at += run;
            continue;
        }
        /* Alphabets of two bytes a letter are worth a predictable branch. */
        uint32_t entry = 0;
        if ((bytes[0] & 0xE0) == 0xC0) {
            entry = entry_of(map, (uint32_t)((bytes[0] & 0x1F) << 6 | (bytes[1] & 0x3F)));
            at += 2;
        } else if (!holo_continues_character(text.data[at])) {
            entry = entry_of(map, holo_read_character(text.data, &at));
        }
        if (entry == 0 || at > text.length)
            return NULL;
        memcpy(to, &entry, sizeof entry);
        to += length_of_entry(entry);
    }
    return to;
}

void holo_change_cases(HoloCall *call, HoloCaseMap *map, HoloBytes *changed)
{
    const HoloBytes *texts = call->arguments[0].bytes;
    char *next = NULL;
    size_t room = 0;
    for (uint32_t row = 0; row < call->count; row++) {
        char *end = NULL;
        if (texts[row].length <= HOLO_MAX_TEXT_BYTES) {
            size_t most = 2 * texts[row].length + sizeof(Block);
            if (next == NULL || most > room) {
                room = most * HOLO_MIN(call->count - row, 1 + STRETCH_BYTES / most);
                next = holo_alloc(call->arena, room);
            }
            end = change_text(map, texts[row], next);
        }
        changed[row] = end != NULL ? (HoloBytes){next, (size_t)(end - next)} : holo_empty_bytes;
        if (end == NULL)
            holo_decline(call, row);
        room -= changed[row].length;
        next = end != NULL ? end : next;
    }
}

static void change_case(HoloCall *call)
{
    holo_change_cases(call, (HoloCaseMap *)call->expr->prepared, call->bytes);
}

const HoloKernel holo_letter_case_kernel = {.run = change_case, .cost = 30};
