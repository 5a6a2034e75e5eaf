#include "pg/kv/stats.h"

#include <math.h>

#include "funcapi.h"

#include "pg/bridge/host.h"

#define BUCKETS_PER_DOUBLING 4

void holo_kv_count_commands(int64 commands, uint64 nanoseconds)
{
    HoloKvStats *stats = holo_kv_own_stats();
    int bucket = (int)ceil(BUCKETS_PER_DOUBLING * log2(1 + (double)nanoseconds / 1e3));
    stats->commands += commands;
    stats->latencies[Min(bucket, HOLO_KV_LATENCY_BUCKETS - 1)] += commands;
}

void holo_kv_measure_rate(uint64 now)
{
    static uint64 last_time;
    static int64 last_commands;
    HoloKvStats *stats = holo_kv_own_stats();
    stats->commands_per_second =
        llround((double)(stats->commands - last_commands) * 1e9 / (double)(now - last_time));
    last_time = now;
    last_commands = stats->commands;
}

HoloKvStats holo_kv_total_stats(void)
{
    HoloKvStats total = {0};
    for (int i = 0; i < holo_kv_settings.workers; i++) {
        const HoloKvStats *stats = &holo_kv_shared->stats[i];
        total.connections += stats->connections;
        total.total_connections += stats->total_connections;
        total.commands += stats->commands;
        total.commands_per_second += stats->commands_per_second;
        total.hits += stats->hits;
        total.misses += stats->misses;
        total.commits += stats->commits;
        for (int bucket = 0; bucket < HOLO_KV_LATENCY_BUCKETS; bucket++)
            total.latencies[bucket] += stats->latencies[bucket];
    }
    return total;
}

int64 holo_kv_latency(const HoloKvStats *stats, double share)
{
    int bucket = 0;
    int64 seen = stats->latencies[0];
    while ((double)seen < share * (double)stats->commands && bucket + 1 < HOLO_KV_LATENCY_BUCKETS)
        seen += stats->latencies[++bucket];
    return llround(exp2((double)bucket / BUCKETS_PER_DOUBLING) - 1);
}

HOLO_SQL_FUNCTION(holo_sql_kv_report);
Datum holo_sql_kv_report(PG_FUNCTION_ARGS)
{
    InitMaterializedSRF(fcinfo, 0);
    ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
    for (int i = 0; holo_kv_shared != NULL && i < holo_kv_settings.workers; i++) {
        HoloKvStats stats = holo_kv_shared->stats[i];
        Datum values[] = {
            Int32GetDatum(stats.pid),
            Int64GetDatum(stats.connections),
            Int64GetDatum(stats.total_connections),
            Int64GetDatum(stats.commands),
            Int64GetDatum(stats.commands_per_second),
            Int64GetDatum(stats.hits),
            Int64GetDatum(stats.misses),
            Int64GetDatum(stats.commits),
            Int64GetDatum(holo_kv_latency(&stats, 0.5)),
            Int64GetDatum(holo_kv_latency(&stats, 0.99)),
        };
        bool nulls[lengthof(values)] = {0};
        if (stats.pid != 0)
            tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    }
    return (Datum)0;
}
