#include "core/expr/letter_case.h"

#include "core/base/threads.h"
#include "core/expr/kernel.h"
#include "core/expr/scan_text.h"
#include "core/expr/text.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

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

/* Flips the case of the ASCII letters from `first` on, in a word's bytes before any other byte. */
static uint64_t flip_letters(uint64_t word, unsigned first)
{
    uint64_t from_first = word + EACH_BYTE(0x80 - first);
    uint64_t past_last = word + EACH_BYTE(0x80 - first - 26);
    return word ^ ((from_first & ~past_last & EACH_BYTE(0x80)) >> 2);
}

bool holo_change_case(HoloCaseMap *map, HoloBytes text, char *room, HoloBytes *changed)
{
    unsigned first = map->is_upper ? 'a' : 'A';
    bool is_usual = map->is_usual_on_ascii;
    char *to = room;
    for (size_t at = 0; at < text.length;) {
        uint64_t word;
        memcpy(&word, text.data + at, sizeof word);
        if (is_usual && (word & 0x80) == 0) {
            uint64_t others = word & EACH_BYTE(0x80);
            size_t run = others == 0 ? 8 : (size_t)__builtin_ctzll(others) / 8;
            run = HOLO_MIN(run, text.length - at);
            word = flip_letters(word, first);
            memcpy(to, &word, sizeof word);
            to += run;
            at += run;
            continue;
        }
        /* Alphabets of two bytes a letter are worth a predictable branch. */
        uint32_t entry;
        if ((word & 0xE0) == 0xC0) {
            entry = entry_of(map, (uint32_t)((word & 0x1F) << 6 | (word >> 8 & 0x3F)));
            at += 2;
        } else {
            entry = entry_of(map, holo_read_character(text.data, &at));
        }
        if (entry == 0 || at > text.length || (word & 0xC0) == 0x80)
            return false;
        memcpy(to, &entry, sizeof entry);
        to += length_of_entry(entry);
    }
    *changed = (HoloBytes){room, (size_t)(to - room)};
    return true;
}

HOLO_INLINE bool change_case_row(HoloCall *call, uint32_t row)
{
    HoloBytes text = call->arguments[0].bytes[row];
    return text.length <= HOLO_MAX_TEXT_BYTES &&
           holo_change_case((HoloCaseMap *)call->expr->prepared, text,
                            holo_alloc_aligned(call->arena, holo_case_room(text), 1),
                            &call->bytes[row]);
}
HOLO_BY_ROW(change_case)

const HoloKernel holo_letter_case_kernel = {.run = change_case, .cost = 30};
