"""Writes and index builds on holo and heap, with default settings and upkeep running."""

import re
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from engines import Postgres, Session, literal
from queries import print_header, print_row

Figures = dict[str, float]
Note = Callable[[str, Figures, str], None]

NARROW = """
CREATE TABLE t (id bigint NOT NULL, shop integer, amount bigint, note text);
INSERT INTO t SELECT i, hashint4(i) % 1000, hashint4(-i), 'note ' || i % 5000
    FROM generate_series(1, {rows}) i;
"""

WEBLOG = """
{table}
COPY hits FROM {csv} (FORMAT csv);
CREATE TABLE t AS SELECT row_number() OVER () AS id, * FROM hits;
DROP TABLE hits;
"""

# The columns of overwrite.sql's results, from the fifth on.
MOMENTS = ["peak", "at the end", "10 s later", "20 s later", "no index"]


@dataclass
class Shape:
    """A table t whose ids run from 1 to `rows`, and some of its other columns."""

    name: str
    rows: int
    sql: str
    counter: str
    scattered_key: str
    text_key: str

    def conditions(self) -> dict[str, str]:
        first = self.rows // 2
        return {"scattered": "id % 10 = 0",
                "contiguous": f"id >= {first} AND id < {first + self.rows // 10}"}


def narrow_shape(rows: int) -> Shape:
    return Shape("narrow", rows, NARROW.format(rows=rows), "shop", "amount", "note")


def weblog_shape(rows: int, table: str, csv: Path) -> Shape:
    sql = WEBLOG.format(table=table, csv=literal(csv))
    return Shape("weblog", rows, sql, "regionid", "userid", "searchphrase")


def run_once(engine: Postgres, key: str, sql: str) -> list[list[str]]:
    with engine.connect(key) as session:
        return session.run(sql)


def flush(engine: Postgres, session: Session, table: str) -> None:
    if engine.name == "holo":
        session.run(f"SELECT holo.flush('{table}')")
    session.run(f"VACUUM ANALYZE {table}")


def fill(engine: Postgres, shape: Shape) -> None:
    engine.create("writes")
    with engine.connect("writes") as session:
        session.run(shape.sql)
        flush(engine, session, "t")


def time_on_copy(engine: Postgres, sql: str) -> tuple[float, list[list[str]]]:
    """Commits a statement on a fresh copy. Returns its seconds, and a digest of what is left."""
    engine.copy("writes", "written")
    with engine.connect("written") as session:
        session.run("SELECT count(*) FROM t WHERE id % 10 = 1; CHECKPOINT")
        seconds, _ = session.timed(sql)
        digest = session.run("SELECT count(*), sum(id) FROM t")
    engine.drop("written")
    return seconds, digest


class Statements:
    """Times statements on each engine in turn, and keeps the figures by kind."""

    def __init__(self, engines: list[Postgres], runs: int) -> None:
        self.engines = engines
        self.runs = runs
        self.figures: dict[str, list[Figures]] = {}

    def time(self, kind: str, label: str, sql: str) -> None:
        samples = [{engine.name: time_on_copy(engine, sql) for engine in self.engines}
                   for _ in range(self.runs)]
        if any(run["holo"][1] != run["heap"][1] for run in samples):
            raise SystemExit(f"holo and heap differ after: {sql}")
        seconds = {name: statistics.median(run[name][0] for run in samples) for name in samples[0]}
        print_row(f"{kind}, {label}", seconds, 1)
        self.figures.setdefault(kind, []).append(seconds)

    def time_changes(self, shape: Shape, remark: str) -> None:
        for name, condition in shape.conditions().items():
            self.time("DELETE", name + remark, f"DELETE FROM t WHERE {condition}")
            self.time("UPDATE", name + remark,
                      f"UPDATE t SET {shape.counter} = {shape.counter} + 1 WHERE {condition}")

    def time_indexes(self, shape: Shape) -> None:
        keys = {"ordered": "id", "scattered": shape.scattered_key, "text": shape.text_key,
                "two columns": f"{shape.counter}, id"}
        for name, key in keys.items():
            self.time("CREATE INDEX", name, f"CREATE INDEX ON t ({key})")


def time_statements(engines: list[Postgres], shape: Shape, measures: list[str], runs: int,
                    note: Note) -> None:
    for engine in engines:
        fill(engine, shape)
    print_header(f"{shape.name}: {shape.rows:,} flushed rows", "s", ["holo", "heap"])
    statements = Statements(engines, runs)
    if "index" in measures:
        statements.time_indexes(shape)
    if "dml" in measures:
        statements.time_changes(shape, "")
        for engine in engines:
            run_once(engine, "writes", "ALTER TABLE t ADD PRIMARY KEY (id)")
        statements.time_changes(shape, ", primary key")
    for engine in engines:
        engine.drop("writes")
    for kind, figures in statements.figures.items():
        worst = max(figures, key=lambda seconds: seconds["holo"] / seconds["heap"])
        note(f"{shape.name}: {kind} time, worst", worst, "heap")


def pgbench(engine: Postgres, *arguments: str) -> str:
    result = subprocess.run(["pgbench", *arguments, engine.address("pgbench")], encoding="utf-8",
                            capture_output=True)
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    return result.stdout


def seconds_per_transaction(engine: Postgres, scale: int, clients: int, seconds: int) -> float:
    engine.create("pgbench")
    pgbench(engine, "--initialize", "--quiet", f"--scale={scale}")
    with engine.connect("pgbench") as session:
        flush(engine, session, "pgbench_accounts")
        session.run("CHECKPOINT")
    output = pgbench(engine, f"--client={clients}", f"--time={seconds}", "--random-seed=1")
    totals = run_once(engine, "pgbench", """
        SELECT sum(abalance) FROM pgbench_accounts
        UNION SELECT sum(tbalance) FROM pgbench_tellers
        UNION SELECT sum(bbalance) FROM pgbench_branches
        UNION SELECT sum(delta) FROM pgbench_history
    """)
    if len(totals) != 1:
        raise SystemExit(f"pgbench's balances differ on {engine.name}")
    engine.drop("pgbench")
    return 1 / float(re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)[0])


def time_pgbench(engines: list[Postgres], scale: int, clients: int, seconds: int,
                 note: Note) -> None:
    print_header(f"pgbench: scale {scale}, {clients} clients", f"{seconds} s", ["holo", "heap"])
    times = {engine.name: seconds_per_transaction(engine, scale, clients, seconds)
             for engine in engines}
    print_row("transactions per second", {name: 1 / each for name, each in times.items()}, 1)
    note("pgbench: time per transaction", times, "heap")


def measure_overwrites(holo: Postgres, rows: int, cases: str, note: Note) -> None:
    holo.create("overwrites")
    script = literal(Path(__file__).parent / "overwrite.sql")
    results = run_once(holo, "overwrites",
                       f"\\set rows {rows}\n\\set only {literal(cases)}\n\\i {script}")
    holo.drop("overwrites")

    title = f"{rows:,} keys overwritten 20 times, size / fresh"
    print(f"\n{title:44}" + "".join(f"{moment:>12}" for moment in MOMENTS))
    at_rest = []
    for shape, method, _, _, *figures in results:
        ratios = [float(figure) for figure in figures[:len(MOMENTS)]]
        print_row(f"{shape}, {method}", dict(zip(MOMENTS, ratios)), 1)
        at_rest.append(ratios[MOMENTS.index("20 s later")])
    note("size after overwrites, worst", {"holo": max(at_rest), "fresh": 1}, "fresh")
