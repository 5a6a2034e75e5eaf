#include "pg/cold/chore.h"

#include "pg/cold/catalog.h"
#include "pg/cold/cleanup.h"
#include "pg/cold/export.h"
#include "pg/cold/policy.h"
#include "pg/cold/tier.h"

HoloChore *holo_chore(HoloChore chore)
{
    if (chore.place.folder != NULL)
        chore.place.folder = pstrdup(chore.place.folder);
    return memcpy(palloc(sizeof chore), &chore, sizeof chore);
}

List *holo_chores_for(const char *tables, HoloChore pattern)
{
    List *chores = NIL;
    ListCell *cell;
    foreach (cell, holo_catalog_query(tables, HOLO_NO_ARGUMENTS)) {
        pattern.table = DatumGetObjectId(((HoloCatalogRow *)lfirst(cell))->values[0]);
        chores = lappend(chores, holo_chore(pattern));
    }
    return chores;
}

static List *tend(const HoloChore *self, Relation table, HoloPace pace)
{
    const HoloHome *home = holo_home_of(self->table);
    if (home != NULL)
        holo_tend_cold(table, home, pace);
    return NIL;
}

static List *list_homes(const HoloChore *self pg_attribute_unused(),
                        Relation table pg_attribute_unused(), HoloPace pace pg_attribute_unused())
{
    return holo_chores_for("SELECT relation FROM holo.live_homes",
                           (HoloChore){"tiering", .run = tend});
}

static List *export(const HoloChore *self, Relation table pg_attribute_unused(),
                    HoloPace pace pg_attribute_unused())
{
    holo_export_unless_busy(self->root, &self->place.server);
    return NIL;
}

static List *list_exports(const HoloChore *self, Relation table pg_attribute_unused(),
                          HoloPace pace pg_attribute_unused())
{
    List *chores = NIL;
    ListCell *cell;
    foreach (cell, holo_export_targets()) {
        const HoloExportTarget *target = lfirst(cell);
        chores = lappend(
            chores, holo_chore((HoloChore){self->activity, .run = export,
                                           .place.server = target->server, .root = target->root}));
    }
    return chores;
}

static List *start_round(const HoloChore *self pg_attribute_unused(),
                         Relation table pg_attribute_unused(), HoloPace pace pg_attribute_unused())
{
    if (!OidIsValid(holo_catalog_table("cold_homes")))
        return NIL;
    const HoloCatalogRow *row =
        linitial(holo_catalog_query("SELECT holo.prune_cold_catalogs()", HOLO_NO_ARGUMENTS));
    if (!DatumGetBool(row->values[0]))
        return NIL;
    holo_catalog_query("SELECT holo.replace_dropped_roles()", HOLO_NO_ARGUMENTS);
    List *chores = list_concat(holo_partition_policy_chores(), holo_cold_policy_chores());
    chores = lappend(chores, holo_chore((HoloChore){"tiering", .run = list_homes}));
    chores = lappend(chores, holo_chore((HoloChore){"export to Iceberg", .run = list_exports}));
    return list_concat(chores, holo_cleanup_chores());
}

const HoloChore holo_first_chore = {"planning of cold upkeep", .run = start_round};
