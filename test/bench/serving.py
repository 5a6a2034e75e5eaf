"""Point reads and upserts on row, column and hybrid tables, beside a heap table."""

import argparse
import re
import statistics
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Callable

from engines import DuckDB, Postgres
from queries import read_queries
from serving_clients import BATCH_ROWS, LIST_KEYS, LOOKUP, PIPELINE_DEPTH
from serving_clients import Jdbc, Pgbench, Work, percentile, start_jdbc
from serving_clients import list_script, pipeline_script, point_script, upsert_script
from serving_mixed import measure_mixed_load
from serving_tables import FILES, ORIENTATIONS, ServerClock, Table

MEASURES = ["serving-load", "reads", "upserts", "latency", "mixed"]
KEYS = ["uniform", "skewed"]

Figures = dict[str, float]


@dataclass
class Case:
    """A transaction of `rows` rows. pgbench has a script for it, and JDBC a form of that name."""

    name: str
    rows: int
    script: Callable[[str, int], str] | None = None
    protocol: str = "prepared"


def read_cases() -> list[Case]:
    return [
        Case("pipelined", PIPELINE_DEPTH, pipeline_script),
        Case("prepared", 1, point_script),
        Case("simple", 1, point_script, "simple"),
        Case("jdbc-point", 1),
        Case("list-prepared", LIST_KEYS, lambda *size: list_script(*size, "ARRAY[...]::bigint[]")),
        Case("list-simple", LIST_KEYS, lambda *size: list_script(*size, "'{...}'"), "simple"),
        Case("jdbc-list", LIST_KEYS)]


def upsert_cases(writers: int) -> list[Case]:
    return [
        Case("select", BATCH_ROWS, lambda *size: upsert_script(*size, writers)),
        Case("jdbc-unnest", BATCH_ROWS),
        Case("jdbc-multirow", BATCH_ROWS),
        Case("jdbc-batch", BATCH_ROWS)]


def over_heap(figures: Figures) -> Figures:
    return {layout: figure / figures["heap"] for layout, figure in figures.items()
            if layout != "heap" and "heap" in figures}


def print_heading(title: str, layouts: list[str], unit: str, other_unit: str) -> None:
    ratios = [f"{layout}/heap" for layout in over_heap(dict.fromkeys(layouts, 1))]
    print(f"\n{title:34}{unit:>{9 * len(layouts)}}{'':{12 * len(ratios)}}"
          f"{other_unit:>{9 * len(layouts)}}")
    names = "".join(f"{layout:>9}" for layout in layouts)
    print(f"{'':34}{names}{''.join(f'{ratio:>12}' for ratio in ratios)}{names}")


def print_figures(label: str, figures: Figures, others: Figures) -> None:
    print(f"  {label:32}" + "".join(f"{figure:9.2f}" for figure in figures.values())
          + "".join(f"{ratio:12.2f}" for ratio in over_heap(figures).values())
          + "".join(f"{figure:9.2f}" for figure in others.values()), flush=True)


class Serving(ExitStack):
    def __init__(self, options: argparse.Namespace, holo: Postgres, heap: Postgres,
                 duckdb: DuckDB) -> None:
        super().__init__()
        self.options = options
        self.holo, self.heap, self.duckdb = holo, heap, duckdb
        self.ratios: dict[str, list[Figures]] = {}
        self.warmed: set[str] = set()

    @cached_property
    def jdbc(self) -> Jdbc:
        return self.enter_context(start_jdbc())

    def tables(self, rows: int, layouts: list[str]) -> list[Table]:
        tables = [Table(self.heap if layout == "heap" else self.holo, layout, rows)
                  for layout in ORIENTATIONS if layout in layouts]
        for table in tables:
            if not table.is_loaded() or (self.options.reload and table.layout != "heap"):
                table.load(self.duckdb)
        lookup = LOOKUP.format(f"ANY ('{{1, {rows // 3}, {rows}}}')") + " ORDER BY id"
        if len({str(table.run(lookup)) for table in tables}) != 1:
            raise SystemExit(f"the tables differ at: {lookup}")
        return tables

    def work(self, table: Table, case: Case, keys: str, clients: int) -> Work:
        seconds = self.options.run_seconds
        if not case.script:
            return self.jdbc.run(table, case.name.removeprefix("jdbc-"), keys, clients, seconds)
        with Pgbench(table, case.script(keys, table.rows), clients, seconds,
                     protocol=case.protocol) as pgbench:
            return pgbench.finish()

    def time_case(self, tables: list[Table], case: Case, keys: str, writes: bool) -> Figures:
        """Runs each table in turn. Prints the medians, and returns the rates."""
        clock = ServerClock(tables[0])
        clients = self.options.writers if writes else self.options.clients
        rates: dict[str, list[float]] = {table.layout: [] for table in tables}
        costs: dict[str, list[float]] = {table.layout: [] for table in tables}
        if not case.script and case.name not in self.warmed:
            self.warmed.add(case.name)
            self.work(tables[0], case, keys, clients)
            tables[0].settle()
        for _ in range(self.options.serving_runs):
            for table in tables:
                before = clock.seconds()
                work = self.work(table, case, keys, clients)
                rows = work.transactions * case.rows
                costs[table.layout].append((clock.seconds() - before) / rows * 1e6)
                rates[table.layout].append(rows / work.seconds / 1000)
                if writes:
                    table.settle()
        medians = [{layout: statistics.median(runs) for layout, runs in figures.items()}
                   for figures in (rates, costs)]
        print_figures(f"{case.name}, {keys}", *medians)
        return medians[0]

    def time_cases(self, measure: str, tables: list[Table], cases: list[Case]) -> None:
        print_heading(f"{measure}, {tables[0].rows:,} rows", [table.layout for table in tables],
                      "1,000 rows/s", "server CPU, µs/row")
        for case in cases:
            if re.fullmatch(self.options.cases.replace(",", "|"), case.name):
                for keys in self.options.keys:
                    rates = self.time_case(tables, case, keys, measure == "upserts")
                    self.note(f"{measure} a second, {case.name}", rates)

    def reads(self, tables: list[Table]) -> None:
        for table in tables:
            table.read_files()
        self.time_cases("reads", tables, read_cases())

    def upserts(self, tables: list[Table]) -> None:
        copies = [table.copy() for table in tables]
        self.time_cases("upserts", copies, upsert_cases(self.options.writers))
        for copy in copies:
            copy.check_count()
            copy.drop()

    def latencies(self, table: Table, keys: str) -> tuple[float, float]:
        """The 99th and 50th percentiles in ms, beside sessions that repeat analytic queries."""
        options = self.options
        analytics = "".join(f"{query.sql};\n" for query in read_queries(FILES / "queries.sql"))
        seconds = 2 * options.run_seconds
        with Pgbench(table, analytics, options.analysts, 3600) as analysts:
            with Pgbench(table, point_script(keys, table.rows), 2, seconds,
                         f"--rate={options.read_rate}", logged=True) as reader:
                reads = reader.transactions()
            if analysts.process.poll() is not None:
                analysts.finish()
        table.end_sessions()
        return percentile(reads, 99) * 1000, percentile(reads, 50) * 1000

    def latency(self, tables: list[Table]) -> None:
        print_heading(f"latency, {tables[0].rows:,} rows", [table.layout for table in tables],
                      "99th percentile, ms", "median, ms")
        for keys in self.options.keys:
            runs = [{table.layout: self.latencies(table, keys) for table in tables}
                    for _ in range(self.options.serving_runs)]
            worst, usual = ({layout: statistics.median(run[layout][which] for run in runs)
                             for layout in runs[0]} for which in (0, 1))
            print_figures(f"beside {self.options.analysts} analysts, {keys}", worst, usual)
            self.note("99th-percentile latency", worst)

    def mixed(self) -> None:
        options = self.options
        for table in self.tables(options.sizes[0], options.mixed_layouts):
            measure_mixed_load(table, options.keys[0], options)

    def note(self, label: str, figures: Figures) -> None:
        if over_heap(figures):
            self.ratios.setdefault(label, []).append(over_heap(figures))

    def print_summary(self) -> None:
        print("\nratios to heap's, lowest to highest over sizes and keys")
        for label, ratios in self.ratios.items():
            spans = {layout: sorted(each[layout] for each in ratios) for layout in ratios[0]}
            print(f"  {label:36}" + "".join(f"{layout:>9} {span[0]:5.2f} to {span[-1]:5.2f}"
                                            for layout, span in spans.items()))

    def run(self) -> None:
        chosen = [name for name in MEASURES if name in self.options.measures and name != "mixed"]
        for rows in self.options.sizes if chosen else []:
            tables = self.tables(rows, self.options.layouts)
            for measure in chosen:
                if measure != "serving-load":
                    getattr(self, measure)(tables)
        if "mixed" in self.options.measures:
            self.mixed()
        if self.ratios:
            self.print_summary()


def measure_serving(options: argparse.Namespace, holo: Postgres, heap: Postgres,
                    duckdb: DuckDB) -> None:
    with Serving(options, holo, heap, duckdb) as serving:
        serving.run()


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(", ".join(MEASURES)).add_argument
    add("--sizes", nargs="+", type=int, default=[2_000_000, 20_000_000], help="rows of the tables")
    add("--layouts", nargs="+", choices=list(ORIENTATIONS), default=list(ORIENTATIONS))
    add("--keys", nargs="+", choices=KEYS, default=KEYS)
    add("--cases", default=".*", help="names or regular expressions, with commas, among: "
        + ", ".join(case.name for case in read_cases() + upsert_cases(1)))
    add("--run-seconds", type=int, default=2, help="of each run; latency's are twice as long")
    add("--serving-runs", type=int, default=1, help="runs on each table in turn; the median counts")
    add("--writers", type=int, default=2, help="sessions that upsert")
    add("--analysts", type=int, default=2, help="sessions that run analytic queries, in latency")
    add("--read-rate", type=int, default=2000, help="point reads a second, in latency and mixed")
    add("--upsert-rate", type=int, default=0, help="rows a second, in mixed; 0 is all it can")
    add("--mixed-layouts", nargs="+", choices=list(ORIENTATIONS), default=["hybrid"],
        help="mixed runs on each of these, with the first of the sizes and of the keys")
    add("--mixed-seconds", type=int, default=1200, help="on each table")
