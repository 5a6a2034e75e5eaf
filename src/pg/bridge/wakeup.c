/* Notes become jobs when their transaction ends, since until then its rows cannot move. */
#include "pg/bridge/wakeup.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "pg/bridge/jobs.h"
#include "pg/bridge/throttle.h"

typedef struct Note {
    Oid relation;
    uint32 added_pages;
    uint32 backlog;
} Note;

/* This transaction's tables, as a list and as a set. The set is kept to spare its creation. */
static List *noted;
static HTAB *noted_set;
static Oid last_noted;

/* A transaction creates at most one. */
static Oid new_database;

void holo_note_table(Oid relation)
{
    if (relation == last_noted || !holo_upkeep_settings.enabled)
        return;
    if (noted_set == NULL) {
        HASHCTL shape = {.keysize = sizeof(Oid), .entrysize = sizeof(Note)};
        noted_set = hash_create("holo written tables", 16, &shape, HASH_ELEM | HASH_BLOBS);
    }
    if (hash_search(noted_set, &relation, HASH_FIND, NULL) == NULL) {
        MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
        noted = lappend_oid(noted, relation);
        MemoryContextSwitchTo(caller);
        *(Note *)hash_search(noted_set, &relation, HASH_ENTER, NULL) = (Note){.relation = relation};
    }
    last_noted = relation;
}

void holo_note_write(Relation relation)
{
    /* A rewrite fills a transient table, whose file then becomes the real one's. */
    Oid rewritten = relation->rd_rel->relrewrite;
    if (!RelationUsesLocalBuffers(relation))
        holo_note_table(OidIsValid(rewritten) ? rewritten : RelationGetRelid(relation));
}

void holo_note_page(Relation relation, uint32 backlog)
{
    Note *note =
        noted_set != NULL ? hash_search(noted_set, &relation->rd_id, HASH_FIND, NULL) : NULL;
    if (note != NULL) {
        note->added_pages++;
        note->backlog = backlog;
    }
}

void holo_note_database(Oid database)
{
    if (holo_upkeep_settings.enabled)
        new_database = database;
}

static void publish_notes(XactEvent event, void *argument pg_attribute_unused())
{
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PARALLEL_PRE_COMMIT ||
        event == XACT_EVENT_PRE_PREPARE)
        return;

    ListCell *cell;
    foreach (cell, noted) {
        HoloJob job = {.database = MyDatabaseId, .relation = lfirst_oid(cell)};
        Note note = *(Note *)hash_search(noted_set, &job.relation, HASH_FIND, NULL);
        hash_search(noted_set, &job.relation, HASH_REMOVE, NULL);
        holo_add_job(job);
        if (note.added_pages > 0)
            holo_raise_backlog(job, note.backlog);
        if (note.added_pages > 0 && event != XACT_EVENT_ABORT)
            holo_throttle_charge(job, note.added_pages);
    }
    noted = NIL;
    last_noted = InvalidOid;

    if (OidIsValid(new_database))
        holo_add_job((HoloJob){.database = new_database});
    new_database = InvalidOid;
}

void holo_wakeup_init(void)
{
    RegisterXactCallback(publish_notes, NULL);
    holo_throttle_init();
}
