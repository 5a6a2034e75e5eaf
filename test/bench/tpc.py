"""TPC-H and TPC-DS on holo and DuckDB, with no indexes and no ANALYZE."""

import os
import re
import subprocess
from pathlib import Path

from engines import DuckDB, Postgres, Session, literal
from queries import Query, read_queries, same_answer, same_length, time_queries
from writes import Note

MEASURES = ["tpch", "tpcds"]


def generate(suite: str, scale: int, folder: Path) -> None:
    if not (folder / "queries.sql").exists():
        print(f"generating {folder.name}", flush=True)
        script = Path(__file__).parent / "tpc_generate.py"
        subprocess.run([os.environ["TPC_PYTHON"], "-B", script, suite, str(scale), folder],
                       check=True)


def load(session: Session, folder: Path, after_each: str) -> None:
    session.run((folder / "schema.sql").read_text())
    for path in folder.glob("*.csv"):
        session.run(f"COPY {path.stem} FROM {literal(path)} (FORMAT csv, HEADER false)")
        session.run(after_each.format(path.stem))


def prepare(holo: Postgres, duckdb: DuckDB, folder: Path, reload: bool) -> None:
    key = folder.name
    if reload or not holo.has(key):
        holo.create(key)
        with holo.connect(key) as session:
            load(session, folder, "SELECT holo.flush('{}')")
    if not duckdb.has(key):
        with duckdb.connect(key) as session:
            load(session, folder, "CHECKPOINT")


def unlike_published(session: Session, queries: list[Query], folder: Path) -> list[str]:
    """The published answers drop the spaces around text."""
    wrong = []
    for query in queries:
        path = folder / f"{query.name}.answer"
        if path.exists():
            published = [line.split("|") for line in path.read_text().splitlines()[1:]]
            if not same_answer(*([[value.strip() for value in row] for row in rows]
                                 for rows in (session.run(query.sql), published))):
                wrong.append(f"{query.name}, as published")
    return wrong


def measure_tpc(holo: Postgres, duckdb: DuckDB, suite: str, scale: int, only: str, runs: int,
                reload: bool, note: Note) -> list[str]:
    """Returns the queries that went wrong. TPC-DS has ties under LIMIT, so its rows are counted."""
    folder = duckdb.folder / f"{suite}_{scale}"
    generate(suite, scale, folder)
    prepare(holo, duckdb, folder, reload)
    queries = [query for query in read_queries(folder / "queries.sql")
               if re.fullmatch(only.replace(",", "|"), query.name)]
    checks = dict.fromkeys(["holo", "duckdb"], same_answer if suite == "tpch" else same_length)
    title = f"{suite}, scale factor {scale}"
    with holo.connect(folder.name) as ours, duckdb.connect(folder.name) as theirs:
        means, totals, wrong = time_queries(title, {"holo": ours, "duckdb": theirs}, queries, runs,
                                            checks)
        wrong += unlike_published(ours, queries, folder)
    note(f"{title}, geometric mean", means, "duckdb")
    note(f"{title}, total", totals, "duckdb")
    return wrong
