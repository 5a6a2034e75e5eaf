#include "postgres.h"

#include "pg/store/fault.h"

#include <signal.h>

#include "access/xlog.h"
#include "utils/guc.h"

/* Each is the signal that the backend sends itself, or 0. */
static const struct config_enum_entry failures[] = {
    {"error", 0, false},       {"cancel", SIGINT, false}, {"terminate", SIGTERM, false},
    {"crash", SIGKILL, false}, {"stop", SIGSTOP, false},  {NULL, 0, false},
};

static int failure;
static int failing_step;
static int steps_left;

static void count_down_from(int step, void *extra pg_attribute_unused())
{
    steps_left = step;
}

void holo_fault_init(void)
{
    DefineCustomIntVariable("holo.debug_fail_after",
                            "Fails once after so many changes to holo's own pages, for tests.",
                            NULL, &failing_step, 0, 0, PG_INT32_MAX, PGC_SUSET, GUC_NOT_IN_SAMPLE,
                            NULL, count_down_from, NULL);
    DefineCustomEnumVariable("holo.debug_failure", "The way in which holo.debug_fail_after fails.",
                             NULL, &failure, 0, failures, PGC_SUSET, GUC_NOT_IN_SAMPLE, NULL, NULL,
                             NULL);
}

void holo_fault_after_step(void)
{
    if (steps_left == 0 || --steps_left > 0)
        return;
    if (failure == 0)
        ereport(ERROR,
                (errcode(ERRCODE_IO_ERROR), errmsg("failing as \"holo.debug_fail_after\" asks")));

    /* Recovery is to end at this very step. */
    if (failure == SIGKILL)
        XLogFlush(XactLastRecEnd);
    if (raise(failure) != 0)
        elog(ERROR, "could not send signal %d: %m", failure);
}
