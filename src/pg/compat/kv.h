/* Differences between PostgreSQL versions, for the Redis protocol. */
#pragma once

#include "postgres.h"

#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/acl.h"
#include "utils/memutils.h"

static inline bool holo_may_connect(Oid role)
{
#if PG_VERSION_NUM >= 160000
    return object_aclcheck(DatabaseRelationId, MyDatabaseId, role, ACL_CONNECT) == ACLCHECK_OK;
#else
    return pg_database_aclcheck(MyDatabaseId, role, ACL_CONNECT) == ACLCHECK_OK;
#endif
}

/* It lasts as long as the process. */
static inline WaitEventSet *holo_create_wait_set(int events)
{
#if PG_VERSION_NUM >= 170000
    return CreateWaitEventSet(NULL, events);
#else
    return CreateWaitEventSet(TopMemoryContext, events);
#endif
}
