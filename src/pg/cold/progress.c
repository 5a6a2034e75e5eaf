/* PostgreSQL has no progress command for extensions, so a move poses as a COPY of its own type. */
#include "pg/cold/progress.h"

#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/timestamp.h"

#define NOTICE_MS 10000

/* The last of a command's parameters, which COPY leaves unused. */
#define PARAMETER_MOVE (PGSTAT_NUM_PROGRESS_PARAM - 1)
#define PARAMETER_TOTAL_ROWS (PGSTAT_NUM_PROGRESS_PARAM - 2)

static NameData table;
static TimestampTz noticed_at;

static int64 parameter(int index)
{
    return MyBEEntry->st_progress_param[index];
}

static bool is_moving(void)
{
    return MyBEEntry->st_progress_command == PROGRESS_COMMAND_COPY &&
           parameter(PARAMETER_MOVE) != 0;
}

void holo_progress_begin(Relation relation, HoloMove move, uint64 rows)
{
    /* A trigger of a real COPY may be the caller. */
    if (MyBEEntry->st_progress_command != PROGRESS_COMMAND_INVALID)
        return;
    pgstat_progress_start_command(PROGRESS_COMMAND_COPY, RelationGetRelid(relation));
    pgstat_progress_update_param(PARAMETER_MOVE, move);
    pgstat_progress_update_param(PARAMETER_TOTAL_ROWS, (int64)rows);
    table = relation->rd_rel->relname;
    noticed_at = GetCurrentTimestamp();
}

void holo_progress_end(void)
{
    if (is_moving())
        pgstat_progress_end_command();
}

void holo_progress_advance(uint64 rows, uint64 bytes)
{
    if (!is_moving())
        return;
    int64 done = parameter(PROGRESS_COPY_TUPLES_PROCESSED) + (int64)rows;
    pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, done);
    pgstat_progress_update_param(PROGRESS_COPY_BYTES_PROCESSED,
                                 parameter(PROGRESS_COPY_BYTES_PROCESSED) + (int64)bytes);

    TimestampTz now = GetCurrentTimestamp();
    if (TimestampDifferenceExceeds(noticed_at, now, NOTICE_MS)) {
        ereport(NOTICE, errmsg("moved %lld of %lld rows of \"%s\"", (long long)done,
                               (long long)parameter(PARAMETER_TOTAL_ROWS), NameStr(table)));
        noticed_at = now;
    }
}
