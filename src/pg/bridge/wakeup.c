#include "pg/bridge/wakeup.h"

void holo_note_write(Relation relation)
{
}
