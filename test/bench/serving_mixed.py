"""Upserts, point reads and analytic queries on one table at once."""

import argparse
import statistics
import time
from dataclasses import dataclass, field

from engines import Session
from queries import read_queries
from serving_clients import BATCH_ROWS, Pgbench, Transaction, percentile
from serving_clients import point_script, upsert_script
from serving_tables import FILES, Table, process_seconds

PERIODS = 10
RESTING_RUNS = 5
HEADINGS = ["upserts/s", "99% ms", "99.99% ms", "reads/s", "99% ms", "99.99% ms", "queries/s",
            "CPU/rest", "size MB", "memtable", "anchors", "dead %"]


@dataclass
class Round:
    """Each analytic query once, and the state of the table afterwards."""

    ended: float = 0
    cpu: dict[str, float] = field(default_factory=dict)
    size: list[float] = field(default_factory=list)


class Analyst:
    """A session without parallel workers, so that its process has all of a query's CPU time."""

    def __init__(self, table: Table, session: Session) -> None:
        self.session = session
        self.queries = read_queries(FILES / "queries.sql")
        self.pid = int(session.run("SET max_parallel_workers_per_gather = 0; "
                                   "SELECT pg_backend_pid()")[0][0])
        self.size_sql = ("SELECT pg_total_relation_size('accounts') / 1e6" if table.layout == "heap"
                         else """SELECT total_bytes / 1e6, memtable_bytes / 1e6, anchor_bytes / 1e6,
                                     100.0 * dead_rows / segment_rows FROM holo.tables""")

    def round(self) -> Round:
        result = Round()
        for query in self.queries:
            before = process_seconds(self.pid)
            self.session.run(query.sql)
            result.cpu[query.name] = process_seconds(self.pid) - before
        result.size = [float(figure) for figure in self.session.run(self.size_sql)[0]]
        result.ended = time.time()
        return result

    def at_rest(self) -> dict[str, float]:
        rounds = [self.round() for _ in range(RESTING_RUNS)]
        return {name: statistics.median(each.cpu[name] for each in rounds)
                for name in rounds[0].cpu}


def mean_cpu(rounds: list[Round]) -> dict[str, float]:
    return {name: statistics.mean(each.cpu[name] for each in rounds) for name in rounds[0].cpu}


@dataclass
class History:
    upserts: list[Transaction]
    reads: list[Transaction]
    rounds: list[Round]
    resting: dict[str, float]

    def print_period(self, label: str, start: float, end: float) -> None:
        """Sizes are the period's largest."""
        figures = []
        for transactions, rows in (self.upserts, BATCH_ROWS), (self.reads, 1):
            within = [each for each in transactions if start <= each.ended < end]
            figures += [len(within) * rows / (end - start), percentile(within, 99) * 1000,
                        percentile(within, 99.99) * 1000]
        rounds = [each for each in self.rounds if start <= each.ended < end]
        if rounds:
            figures += [len(rounds) * len(self.resting) / (end - start),
                        sum(mean_cpu(rounds).values()) / sum(self.resting.values()),
                        *map(max, zip(*(each.size for each in rounds)))]
        print(f"  {label:10}" + "".join(f"{figure:10.{0 if figure >= 1000 else 2}f}"
                                        for figure in figures))


def print_cpu(before: dict[str, float], loaded: dict[str, float], after: dict[str, float]) -> None:
    print(f"\n  {'CPU time, ms':14}{'before':>10}{'loaded':>10}{'after':>10}"
          f"{'loaded/before':>15}{'loaded/after':>15}")
    rows = {name: [before[name], loaded[name], after[name]] for name in before}
    rows["total"] = [sum(column) for column in zip(*rows.values())]
    for name, times in rows.items():
        print(f"  {name:14}" + "".join(f"{seconds * 1000:10.1f}" for seconds in times)
              + f"{times[1] / times[0]:15.2f}{times[1] / times[2]:15.2f}", flush=True)


def run_load(table: Table, keys: str, analyst: Analyst, options: argparse.Namespace) -> History:
    resting = analyst.at_rest()
    seconds = options.mixed_seconds
    pace = [f"--rate={options.upsert_rate / BATCH_ROWS}"] if options.upsert_rate else []
    with (Pgbench(table, upsert_script(keys, table.rows, options.writers), options.writers, seconds,
                  *pace, logged=True) as writers,
          Pgbench(table, point_script(keys, table.rows), 2, seconds, f"--rate={options.read_rate}",
                  logged=True) as readers):
        rounds = []
        while writers.process.poll() is None:
            rounds.append(analyst.round())
        return History(writers.transactions(), readers.transactions(), rounds, resting)


def measure_mixed_load(original: Table, keys: str, options: argparse.Namespace) -> None:
    table = original.copy()
    print(f"\nmixed load: {table.layout}, {table.rows:,} rows, {keys} keys, "
          f"{table.size() / 1e6:.0f} MB", flush=True)
    with table.connect() as session:
        analyst = Analyst(table, session)
        history = run_load(table, keys, analyst, options)
        table.settle()
        after = analyst.at_rest()
    table.check_count()
    table.drop()

    start, step = history.reads[0].ended, options.mixed_seconds / PERIODS
    print(f"  {'until':10}" + "".join(f"{heading:>10}" for heading in HEADINGS))
    for period in range(PERIODS):
        history.print_period(f"{(period + 1) * step:g} s", start + period * step,
                             start + (period + 1) * step)
    history.print_period("all", start, start + options.mixed_seconds)
    print_cpu(history.resting, mean_cpu(history.rounds), after)
