#include "pg/bridge/throttle.h"

#include <math.h>

#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/resowner.h"
#include "utils/wait_event.h"

#include "pg/bridge/sharing.h"

/* A page's price starts from nothing, and doubles so often on the way to the limit. */
#define UNIT_PRICE_US 50
#define DOUBLINGS 10

/* A goal is not worth stalling for, as when the workers are busy with other tables. */
#define HIGHEST_GOAL_PRICE_US 2000

/* Less than the shortest delay is carried to the next commit. */
#define SHORTEST_DELAY_US 1000
#define LONGEST_DELAY_US (5 * 1000 * 1000)
#define NAP_US 20000

/* A transaction pays for at most this many tables. */
#define MOST_DEBTS 64

typedef struct Debt {
    HoloJob job;
    uint32 pages;
} Debt;

static Debt debts[MOST_DEBTS];
static int debt_count;
static double carried_us;

static double price_us(double pages, double free)
{
    double part = (pages - free) / (free * (HOLO_FREE_BACKLOG_FRACTION - 1));
    return part <= 0 ? 0 : (exp2(DOUBLINGS * Min(part, 1)) - 1) * UNIT_PRICE_US;
}

/* A transaction's own pages do not raise their price: upkeep has had no chance at them. */
static double cost_us(Debt debt)
{
    HoloBacklog backlog = holo_job_backlog(debt.job);
    if (backlog.limit == 0)
        return 0;
    double pages = (double)backlog.pages - debt.pages - backlog.excused;
    double for_limit = price_us(pages, (double)backlog.limit / HOLO_FREE_BACKLOG_FRACTION);
    double for_goal = backlog.goal != 0 ? price_us(pages, backlog.goal) : 0;
    return Max(for_limit, Min(for_goal, HIGHEST_GOAL_PRICE_US)) * debt.pages;
}

void holo_throttle_charge(HoloJob job, uint32 added_pages)
{
    Debt debt = {job, added_pages};
    if (debt_count < MOST_DEBTS && (MyProc->statusFlags & PROC_IS_AUTOVACUUM) == 0 &&
        cost_us(debt) > 0)
        debts[debt_count++] = debt;
}

static double total_us(void)
{
    double total = carried_us;
    for (int i = 0; i < debt_count; i++)
        total += cost_us(debts[i]);
    return Min(total, LONGEST_DELAY_US);
}

/* Prices fall as upkeep catches up. Interrupts are held during a commit, so one ends the wait. */
static void pay(void)
{
    double paid = 0;
    double left;
    pgstat_report_wait_start(PG_WAIT_EXTENSION);
    while ((left = total_us() - paid) >= SHORTEST_DELAY_US && !InterruptPending) {
        long nap = (long)Min(left, NAP_US);
        holo_count_write_delay(nap);
        pg_usleep(nap);
        paid += (double)nap;
    }
    pgstat_report_wait_end();
    carried_us = left < SHORTEST_DELAY_US ? Max(left, 0) : 0;
    debt_count = 0;
}

static void after_release(ResourceReleasePhase phase, bool is_commit, bool is_top_level,
                          void *argument)
{
    if (debt_count > 0 && phase == RESOURCE_RELEASE_AFTER_LOCKS && is_commit &&
        CurrentResourceOwner == TopTransactionResourceOwner)
        pay();
}

void holo_throttle_init(void)
{
    RegisterResourceReleaseCallback(after_release, NULL);
}
