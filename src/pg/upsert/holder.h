/* Which row, if any, holds a unique key. The seeker's leaf is locked. */
#pragma once

#include "pg/store/row.h"
#include "pg/upsert/seeker.h"

typedef enum HoloKeyState {
    HOLO_KEY_UNHELD,
    HOLO_KEY_HELD,
    HOLO_KEY_CONTESTED, /* another transaction is inserting or removing a row that has it */
} HoloKeyState;

typedef struct HoloHolder {
    HoloRow row;
    bool is_free; /* as holo_row_is_free */
} HoloHolder;

/* If the key is held, the caller releases the holder's row. */
HoloKeyState holo_holder_find(const HoloSeeker *seeker, Relation table, CommandId command,
                              HoloHolder *holder);

bool holo_key_is_unheld(const HoloSeeker *seeker, Relation table);
