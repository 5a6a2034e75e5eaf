/* Changing the case of UTF-8 text, by tables of what the host's own function does. */
#pragma once

#include "core/expr/node.h"

#define HOLO_CASE_PAGE 256
#define HOLO_CASE_PAGES (0x110000 / HOLO_CASE_PAGE)

/*
 * An entry holds the UTF-8 of what a character becomes, from the low byte up: at most twice the
 * character's own length. It is 0 if that does not fit, or depends on the neighbours.
 */
typedef struct HoloCaseMap {
    /* Sets a page that is NULL, on the host's thread. */
    void (*load)(struct HoloCaseMap *self, uint32_t page);

    bool is_upper;
    bool is_usual_on_ascii; /* unlike Turkish */
    _Atomic(const uint32_t *) pages[HOLO_CASE_PAGES];
} HoloCaseMap;

/* What one character becomes. False if that is not exactly one character. */
bool holo_change_character(HoloCaseMap *map, uint32_t character, uint32_t *changed);

/* Changes a call's first argument, keeping texts end to end. A declined row's result is empty. */
void holo_change_cases(HoloCall *call, HoloCaseMap *map, HoloBytes *changed);

/* lower() or upper(): `prepared` is the map. */
extern const HoloKernel holo_letter_case_kernel;

/* initcap(), where ASCII has its usual cases. The variant is whether ICU finds the words. */
extern const HoloKernel holo_capitalize_kernel;
