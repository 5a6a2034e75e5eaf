"""Measures holo, heap and DuckDB side by side. Run it as: make bench ARGS="..."."""

import argparse
import os
import re
import statistics
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from changes import MEASURES as CHANGE_MEASURES
from changes import add_options as add_change_options
from changes import measure_changes
from cold import MEASURES as COLD_MEASURES
from cold import measure_cold
from engines import DuckDB, Postgres
from loads import MEASURES as LOAD_MEASURES
from loads import measure_loads
from queries import print_header, print_row, ratios, read_queries, same_answer, same_length
from queries import time_queries
from serving import MEASURES as SERVING_MEASURES
from serving import add_options as add_serving_options
from serving import measure_serving
from small import time_small_queries
from tpc import MEASURES as TPC_MEASURES
from tpc import measure_tpc
from writes import measure_overwrites, narrow_shape, time_pgbench, time_statements, weblog_shape

HERE = Path(__file__).parent
FOLDER = Path(os.environ["BENCH_FOLDER"])
TABLES = {"weblog": "hits", "flights": "flights"}
DATA_MEASURES = ["copy", "size", "queries", "changed"]
MEASURES = [*DATA_MEASURES, "small"]
WRITE_MEASURES = ["dml", "index", "pgbench", "overwrite"]
SHAPES = ["narrow", "weblog"]
ENGINES = ["holo", "heap", "duckdb"]
ALL_FLIGHTS = 3_000_000


@dataclass
class Data:
    name: str
    rows: int

    def __post_init__(self):
        if self.name == "flights":
            self.rows = min(self.rows, ALL_FLIGHTS)
        self.table = TABLES[self.name]
        self.key = f"{self.name}_{self.rows}"
        self.csv = FOLDER / f"{self.key}.csv"

    def sql(self, name):
        return (HERE / self.name / f"{name}.sql").read_text()


class Bench:
    def __init__(self, options):
        self.options = options
        self.holo = Postgres("holo", options.set)
        self.heap = Postgres("heap")
        self.duckdb = DuckDB(FOLDER)
        self.engines = [getattr(self, name) for name in ENGINES if name in options.engines]
        self.names = [engine.name for engine in self.engines]
        self.summary = []
        self.wrong = []

    def note(self, label, values, rival):
        if rival in ratios(values):
            self.summary.append((f"{label} / {rival}'s", ratios(values)[rival]))

    def generate(self, data):
        if not data.csv.exists():
            print(f"generating {data.csv.name}", flush=True)
            self.duckdb.generate(data)

    def prepare(self, data):
        self.generate(data)
        if "copy" in self.options.measures:
            return
        for engine in self.engines:
            if not engine.has(data.key) or (engine is self.holo and self.options.reload):
                print(f"loading {data.key} into {engine.name}", flush=True)
                engine.load(data)

    def copy(self, data):
        print_header(f"{data.name}: COPY of {data.rows:,} rows", "s", self.names)
        samples = [{engine.name: engine.load(data) for engine in self.engines}
                   for _ in range(self.options.copy_runs)]
        seconds = {name: statistics.median(run[name] for run in samples) for name in self.names}
        print_row("from CSV", seconds, 1)
        self.note(f"{data.name}: COPY time", seconds, "heap")

    def size(self, data):
        print_header(f"{data.name}: size", "MB", self.names)
        sizes = {engine.name: engine.size(data) for engine in self.engines}
        print_row("on disk, as loaded", sizes, 1e-6)
        self.note(f"{data.name}: size", sizes, "duckdb")

    def queries(self, data):
        with ExitStack() as stack:
            sessions = {engine.name: stack.enter_context(engine.connect(data.key))
                        for engine in self.engines}
            self.time(f"{data.name}: queries", data, sessions)

    def changed(self, data):
        with ExitStack() as stack:
            sessions = {engine.name: stack.enter_context(engine.connect_to_copy(data))
                        for engine in self.engines}
            print_header(f"{data.name}: changing 1% of rows", "s", self.names)
            print_row("UPDATE and DELETE", {name: session.timed(data.sql("change"))[0]
                                            for name, session in sessions.items()}, 1)
            self.time(f"{data.name}: queries after the change", data, sessions)

    def checks(self):
        """Ties under LIMIT may end anywhere, and DuckDB orders text by its bytes."""
        checks = dict.fromkeys([*ENGINES, "hot"],
                               same_length if self.options.queries else same_answer)
        if os.environ["LOCALE"] not in ("C", "C.UTF-8"):
            checks["duckdb"] = same_length
        return checks

    def time(self, title, data, sessions, rival="duckdb"):
        options = self.options
        path = options.queries or HERE / data.name / "queries.sql"
        queries = [query for query in read_queries(path, options.duckdb_queries)
                   if re.fullmatch(options.only.replace(",", "|"), query.name)]
        if not queries:
            return
        means, totals, wrong = time_queries(title, sessions, queries, options.runs, self.checks())
        self.note(f"{title}, geometric mean", means, rival)
        self.note(f"{title}, total", totals, rival)
        self.wrong += wrong

    def small(self):
        rows, wrong = time_small_queries(self.holo, self.heap, self.options.runs)
        means = {name: statistics.geometric_mean(row[name] for row in rows) for name in rows[0]}
        self.note("small queries, geometric mean", means, "heap")
        self.note("small queries, worst", max(rows, key=lambda row: ratios(row)["heap"]), "heap")
        self.wrong += wrong

    def shape(self, name):
        if name == "narrow":
            return narrow_shape(self.options.write_rows)
        data = Data(name, self.options.write_rows)
        self.generate(data)
        return weblog_shape(data.rows, data.sql("table"), data.csv)

    def writes(self):
        options, engines = self.options, [self.holo, self.heap]
        for name in options.shapes if {"dml", "index"} & set(options.measures) else []:
            time_statements(engines, self.shape(name), options.measures, options.write_runs,
                            self.note)
        if "pgbench" in options.measures:
            time_pgbench(engines, options.scale, options.clients, options.seconds, self.note)
        if "overwrite" in options.measures:
            measure_overwrites(self.holo, options.overwrite_rows, options.overwrite_cases,
                               self.note)

    def tpc(self):
        options = self.options
        for suite in TPC_MEASURES:
            if suite in options.measures:
                self.wrong += measure_tpc(self.holo, self.duckdb, suite, options.scale_factor,
                                          options.only, options.runs, options.reload, self.note)

    def run(self):
        chosen = [name for name in DATA_MEASURES if name in self.options.measures]
        cold = [name for name in COLD_MEASURES if name in self.options.measures]
        for name in self.options.data if chosen or cold else []:
            data = Data(name, self.options.rows)
            self.prepare(data)
            for measure in chosen:
                getattr(self, measure)(data)
            if cold:
                measure_cold(self, data, cold)
        if "small" in self.options.measures:
            self.small()
        self.tpc()
        self.writes()
        measure_loads(self.options, self.holo, self.heap, self.duckdb)
        measure_serving(self.options, self.holo, self.heap, self.duckdb)
        measure_changes(self.options, self.holo, self.heap)

        if self.summary:
            print("\nholo's ratios: below 1 is better")
        for label, ratio in self.summary:
            print(f"  {label:66}{ratio:8.3f}")
        if self.wrong:
            raise SystemExit(f"failed, or gave different answers: {', '.join(self.wrong)}")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--measures", nargs="+",
        choices=MEASURES + TPC_MEASURES + WRITE_MEASURES + COLD_MEASURES + SERVING_MEASURES
        + LOAD_MEASURES + CHANGE_MEASURES,
        help=f"by default {', '.join(MEASURES)}; copy loads the data anew")
    add("--data", nargs="+", choices=list(TABLES), help="by default both")
    add("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    add("--rows", type=int, default=5_000_000)
    add("--runs", type=int, default=3, help="timed runs of each query, of which the median counts")
    add("--copy-runs", type=int, default=1)
    add("--only", default=".*", help="names of queries, or regular expressions, with commas")
    add("--reload", action="store_true", help="load holo's tables anew")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="for holo's sessions")
    add("--queries", type=Path, help="another query file, whose answers are only counted")
    add("--duckdb-queries", type=Path, help="the same queries as DuckDB should get them")
    add("--scale-factor", type=int, default=1, help="of tpch and tpcds")
    add("--shapes", nargs="+", choices=SHAPES, default=SHAPES, help="tables for dml and index")
    add("--write-rows", type=int, default=6_000_000, help="for dml and index")
    add("--write-runs", type=int, default=1, help="for dml and index; the median counts")
    add("--seconds", type=int, default=300, help="of pgbench on each engine")
    add("--scale", type=int, default=10, help="of pgbench")
    add("--clients", type=int, default=4, help="of pgbench and reads")
    add("--overwrite-rows", type=int, default=100_000)
    add("--overwrite-cases", default="whole|batch", help="a pattern for overwrite.sql's cases")
    add_serving_options(parser)
    add_change_options(parser)
    options = parser.parse_args()
    some_queries = options.queries or options.only != ".*"
    options.measures = options.measures or (["queries"] if some_queries else MEASURES)
    options.data = options.data or (["weblog"] if options.queries else list(TABLES))
    return options


if __name__ == "__main__":
    Bench(parse_options()).run()
