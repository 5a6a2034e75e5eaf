#include "pg/ttl/restore.h"

#include "catalog/pg_authid_d.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/rls.h"

#include "pg/bridge/options.h"
#include "pg/cold/rights.h"

/* SQL's advisory locks are of the kinds 1 and 2. */
#define ADVISORY_KIND 0x686F

static LOCKTAG tag_of(Oid owner)
{
    LOCKTAG tag;
    SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, AuthIdRelationId, owner, ADVISORY_KIND);
    return tag;
}

/* Every dump starts by turning off both of these settings. */
void holo_note_possible_restore(Oid table)
{
    if (check_function_bodies || row_security || holo_ttl_column(table) == NULL)
        return;
    Oid owner = holo_owner_of(table);
    LOCKTAG tag = tag_of(owner);
    if (has_privs_of_role(GetUserId(), owner))
        LockAcquire(&tag, ShareLock, true, false);
}

bool holo_is_being_restored(Relation table)
{
    LOCKTAG tag = tag_of(table->rd_rel->relowner);
    if (LockAcquire(&tag, ExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
        return true;
    LockRelease(&tag, ExclusiveLock, false);
    return false;
}
