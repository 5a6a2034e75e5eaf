/* Deleting the objects that nothing has referred to for `keep_deleted`. */
#pragma once

#include "pg/cold/chore.h"

/* A chore for each folder that is due to be looked at. */
List *holo_cleanup_chores(void);

/* Warns if another copy of the database has written objects that this one has not adopted. */
void holo_warn_of_unadopted(void);

/* Returns the number of other copies whose objects this one has taken over. */
int holo_adopt(void);
