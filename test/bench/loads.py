"""COPY into row, column and hybrid tables, beside a heap table."""

import argparse
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from engines import DuckDB, Postgres, Session, literal
from serving import Figures, print_figures, print_heading
from serving_tables import FILES, ORIENTATIONS, ServerClock, Source, Table
from writes import flush

MEASURES = ["loads"]
PARTITIONS = 16


@dataclass
class Case:
    """With `keys`, it has a primary key. A filled table starts with as many rows."""

    name: str
    format: str = "csv"
    keys: str | None = None
    is_filled: bool = False
    partitioning: str | None = None
    is_from_client: bool = False


CASES = [
    Case("csv"),
    Case("text", "text"),
    Case("binary", "binary"),
    Case("csv-filled", is_filled=True),
    Case("csv-client", is_from_client=True),
    Case("binary-client", "binary", is_from_client=True),
    Case("range-partitions", partitioning="range"),
    Case("hash-partitions", partitioning="hash"),
    Case("key-ordered", keys="ordered"),
    Case("key-random", keys="random"),
    Case("key-ordered-filled", keys="ordered", is_filled=True),
    Case("key-random-filled", keys="random", is_filled=True),
    Case("key-binary-client", "binary", "ordered", is_from_client=True),
    Case("key-hash-partitions", keys="random", partitioning="hash")]

# The ids of a file: the second of each pair is for a table that holds the first.
IDS = {"ordered": ("id", "id + {rows}"),
       "random": ("hashint8extended(id, 0) & ~2047::bigint | id % 1024 * 2",
                  "hashint8extended(id, 1) & ~2047::bigint | id % 1024 * 2 + 1")}


def definition(case: Case, layout: str, rows: int) -> str:
    sql = (FILES / "table.sql").read_text()
    if case.partitioning:
        sql += f" PARTITION BY {case.partitioning} (id)"
    if ORIENTATIONS[layout]:
        sql += f" WITH (orientation = '{ORIENTATIONS[layout]}')"
    width = rows // PARTITIONS + 1
    for number in range(PARTITIONS if case.partitioning else 0):
        bounds = (f"WITH (MODULUS {PARTITIONS}, REMAINDER {number})" if case.partitioning == "hash"
                  else f"FROM ({number * width}) TO ({(number + 1) * width})")
        sql += f"; CREATE TABLE part_{number} PARTITION OF accounts FOR VALUES {bounds}"
    return sql + ("; ALTER TABLE accounts ADD PRIMARY KEY (id)" if case.keys else "")


class Loads:
    def __init__(self, holo: Postgres, heap: Postgres, duckdb: DuckDB, rows: int) -> None:
        self.holo, self.heap, self.duckdb = holo, heap, duckdb
        self.rows = rows

    def generate(self, session: Session) -> None:
        source = Source(self.rows, self.duckdb.folder / f"accounts_{self.rows}.csv")
        if not source.csv.exists():
            self.duckdb.generate(source)
        session.run(source.sql("table"))
        session.run(f"COPY accounts FROM {literal(source.csv)} (FORMAT csv)")

    def file(self, case: Case, batch: int) -> Path:
        """PostgreSQL writes each, so that it is what a dump would hold."""
        keys = case.keys or "ordered"
        path = self.duckdb.folder / f"load_{self.rows}_{keys}_{batch}.{case.format}"
        if path.exists():
            return path
        is_new = not self.holo.has(f"source_{self.rows}")
        if is_new:
            self.holo.create("loading")
            with self.holo.connect("loading") as session:
                self.generate(session)
            self.holo.rename("loading", f"source_{self.rows}")
        columns = re.findall(r"^ +(\w+) ", (FILES / "table.sql").read_text(), re.MULTILINE)
        targets = ", ".join([IDS[keys][batch].format(rows=self.rows), *columns[1:]])
        partial = path.with_suffix(".partial")
        with self.holo.connect(f"source_{self.rows}") as session:
            session.run(rf"\copy (SELECT {targets} FROM accounts) TO {literal(partial)} "
                        f"(FORMAT {case.format})")
        return partial.rename(path)

    def statement(self, case: Case, batch: int) -> str:
        command = r"\copy" if case.is_from_client else "COPY"
        return f"{command} accounts FROM {literal(self.file(case, batch))} (FORMAT {case.format})"

    def time(self, case: Case, layout: str) -> tuple[float, float, str]:
        """Returns the seconds, the server's CPU seconds, and a digest of the table."""
        statements = [self.statement(case, batch) for batch in range(1 + case.is_filled)]
        table = Table(self.heap if layout == "heap" else self.holo, layout, self.rows, "_load")
        table.engine.create(table.key)
        clock = ServerClock(table)
        with table.connect() as session:
            session.run(definition(case, layout, self.rows))
            if case.is_filled:
                session.run(statements[0])
                flush(table.engine, session, "accounts")
            session.run("CHECKPOINT")
            before = clock.seconds()
            seconds, _ = session.timed(statements[-1])
            cpu_seconds = clock.seconds() - before
            digest = session.run("SELECT count(*), sum(id), sum(balance), max(token) FROM accounts")
        table.drop()
        return seconds, cpu_seconds, str(digest)

    def measure(self, case: Case, layouts: list[str], runs: int) -> None:
        samples = [{layout: self.time(case, layout) for layout in layouts} for _ in range(runs)]
        if len({digest for run in samples for _, _, digest in run.values()}) != 1:
            raise SystemExit(f"the tables differ after the load {case.name}")
        rates: Figures = {}
        costs: Figures = {}
        for layout in layouts:
            rates[layout] = self.rows / 1e6 / statistics.median(run[layout][0] for run in samples)
            costs[layout] = statistics.median(run[layout][1] for run in samples) / self.rows * 1e6
        print_figures(case.name, rates, costs)


def measure_loads(options: argparse.Namespace, holo: Postgres, heap: Postgres,
                  duckdb: DuckDB) -> None:
    """It takes the serving measures' --sizes, --layouts and --cases, and --copy-runs."""
    layouts = [layout for layout in ORIENTATIONS if layout in options.layouts]
    for rows in options.sizes if "loads" in options.measures else []:
        print_heading(f"loads, {rows:,} rows", layouts, "million rows/s", "server CPU, µs/row")
        for case in CASES:
            if re.fullmatch(options.cases.replace(",", "|"), case.name):
                Loads(holo, heap, duckdb, rows).measure(case, layouts, options.copy_runs)
