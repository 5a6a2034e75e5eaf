/* The rows of one home that its Iceberg table should show, as one snapshot sees them. */
#pragma once

#include "pg/cold/export.h"
#include "pg/store/view.h"

#include "core/base/hash.h"
#include "core/exec/table.h"

/* A part or the memtable. Its id changes whenever rows are added to it. */
typedef struct HoloPiece {
    int64 id;
    int64 rows; /* that are visible */
} HoloPiece;

typedef struct HoloSurvey {
    const HoloHome *home;
    Relation relation;
    HoloArena arena;
    HoloView view;
    HoloArchiveColumn *columns;

    /* The columns that are not left out: as they are written, and as they are read. */
    HoloArchiveColumn *kept;
    HoloTableColumn *sources;
    int kept_count;

    /* One for each part of the view, and one for the memtable. Hot rows that stay so count as 0. */
    HoloPiece *pieces;
    int piece_count;

    uint64 shape;     /* a hash of the columns */
    uint64 signature; /* of those and the pieces */
} HoloSurvey;

/* The table must be locked. It reads no stub. It lies in the current memory context. */
HoloSurvey *holo_survey_open(const HoloHome *home, Snapshot snapshot);
void holo_survey_close(HoloSurvey *survey);

/* Visits the memtable's visible rows, as flat vectors of the kept columns. */
typedef void (*HoloRowsVisitor)(void *context, const HoloVector *columns, uint32 rows);
void holo_survey_read_memtable(HoloSurvey *survey, HoloRowsVisitor visitor, void *context);

/* The same for a part of the view. */
void holo_survey_read_part(HoloSurvey *survey, const HoloViewPart *part, HoloRowsVisitor visitor,
                           void *context);

/* An array of the pieces' ids, or of their rows. */
Datum holo_survey_array(const HoloSurvey *survey, bool of_rows);

/* Four arguments of holo_catalog_query, as the last columns of holo.cold_export_sources. */
#define HOLO_SURVEY_ARGUMENTS(survey)                                                              \
    {OIDOID, ObjectIdGetDatum((survey)->home->relation)},                                          \
        {INT8OID, UInt64GetDatum((survey)->signature)},                                            \
        {INT8ARRAYOID, holo_survey_array(survey, false)},                                          \
    {                                                                                              \
        INT8ARRAYOID, holo_survey_array(survey, true)                                              \
    }

/* Mixes some bytes into a signature. */
#define HOLO_SIGN(signature, value)                                                                \
    ((signature) = holo_checksum(&(value), sizeof(value), signature))

static inline uint64 holo_sign_text(uint64 signature, const char *text)
{
    return holo_checksum(text, strlen(text), signature);
}
