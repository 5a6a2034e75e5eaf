#include "pg/cold/home.h"

#include "catalog/partition.h"
#include "catalog/pg_type_d.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/bridge/wakeup.h"
#include "pg/cold/catalog.h"

#define SELECT_HOMES "SELECT relation, shown, server, role, folder, cutoff FROM holo.live_homes"

static List *read_homes(const char *sql, const HoloArgument *arguments)
{
    List *homes = NIL;
    ListCell *cell;
    foreach (cell, holo_catalog_query(sql, arguments)) {
        const Datum *values = ((HoloCatalogRow *)lfirst(cell))->values;
        HoloHome *home = palloc(sizeof *home);
        *home = (HoloHome){
            .relation = DatumGetObjectId(values[0]),
            .shown = DatumGetObjectId(values[1]),
            .place = holo_place_from(values + 2),
            .cutoff = DatumGetTimestampTz(values[5]),
        };
        home->is_whole = TIMESTAMP_IS_NOEND(home->cutoff);
        homes = lappend(homes, home);
    }
    return homes;
}

HoloHome *holo_home_of(Oid relation)
{
    List *homes = read_homes(SELECT_HOMES " WHERE relation = $1 OR shown = $1",
                             HOLO_ARGUMENTS({OIDOID, ObjectIdGetDatum(relation)}));
    return homes != NIL ? linitial(homes) : NULL;
}

List *holo_homes(void)
{
    return read_homes(SELECT_HOMES " ORDER BY relation", HOLO_NO_ARGUMENTS);
}

Oid holo_home_root(const HoloHome *home)
{
    List *ancestors =
        get_rel_relispartition(home->shown) ? get_partition_ancestors(home->shown) : NIL;
    return ancestors != NIL ? llast_oid(ancestors) : home->shown;
}

/* Some tools mishandle keys with other characters. */
static char *plain_name(char *name)
{
    for (char *next = name; *next != '\0'; next++)
        if (IS_HIGHBIT_SET(*next) || !isalnum((unsigned char)*next))
            *next = '_';
    return name;
}

static char *default_folder(const HoloHome *home)
{
    Oid root = holo_home_root(home);
    return psprintf("holo/%s/%s-%u/", plain_name(get_database_name(MyDatabaseId)),
                    plain_name(get_rel_name(root)), root);
}

HoloHome *holo_home_on(Oid relation, Oid server, Oid role)
{
    const HoloHome *old = holo_home_of(relation);
    HoloHome *home = palloc(sizeof *home);
    *home = (HoloHome){
        relation, relation, {.server = holo_server_id(server), .role = role}, .is_whole = true};
    home->place.folder = old != NULL && holo_same_server(&old->place.server, &home->place.server)
                             ? old->place.folder
                             : default_folder(home);
    return home;
}

void holo_home_set(HoloHome *home)
{
    if (home->place.folder == NULL)
        home->place.folder = default_folder(home);
    holo_catalog_query(
        "INSERT INTO holo.cold_homes (server, role, folder, relation, shown, cutoff) "
        "VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (relation) DO UPDATE "
        "SET server = $1, role = $2, folder = $3, shown = $5, cutoff = $6",
        HOLO_ARGUMENTS(
            HOLO_PLACE_ARGUMENTS(&home->place), {OIDOID, ObjectIdGetDatum(home->relation)},
            {OIDOID, ObjectIdGetDatum(home->shown)},
            {TIMESTAMPTZOID, TimestampTzGetDatum(home->is_whole ? DT_NOEND : home->cutoff)}));
}

void holo_home_remove(Oid relation)
{
    holo_catalog_query("DELETE FROM holo.cold_homes WHERE relation = $1",
                       HOLO_ARGUMENTS({OIDOID, ObjectIdGetDatum(relation)}));
    holo_wake_cold_upkeep();
}

/* A round would otherwise start the next at once, even by failing. */
void holo_wake_cold_upkeep(void)
{
    if (MyBackendType != B_BG_WORKER)
        holo_note_table(holo_catalog_table("cold_homes"));
}
