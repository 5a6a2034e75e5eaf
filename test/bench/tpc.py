"""TPC-H and TPC-DS on holo and DuckDB, with no indexes and no ANALYZE."""

import os
import re
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from cold import cached, running_store
from engines import DuckDB, Postgres, Session, literal
from queries import Query, print_row, read_queries, same_answer, same_length, time_queries
from writes import Note

MEASURES = ["tpch", "tpcds", "tpch-memory", "tpch-cold-cached"]
MEMORY_LIMIT_MB = 512
SAMPLE_SECONDS = 0.002
REQUIRE = "SET holo.enable_vectorized = require"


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


@contextmanager
def private_memory_samples(session: Session) -> Iterator[list[int]]:
    """Watches the backend's anonymous resident bytes."""
    status = Path("/proc", session.run("SELECT pg_backend_pid()")[0][0], "status")
    samples: list[int] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(SAMPLE_SECONDS):
            samples.append(1024 * int(re.findall(r"RssAnon:\s*(\d+)", status.read_text())[0]))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


class Suite:
    """Each measure returns the queries that went wrong."""

    def __init__(self, holo: Postgres, duckdb: DuckDB, folder: Path, only: str, runs: int,
                 note: Note) -> None:
        self.holo = holo
        self.duckdb = duckdb
        self.folder = folder
        self.runs = runs
        self.note = note
        self.queries = [query for query in read_queries(folder / "queries.sql")
                        if re.fullmatch(only.replace(",", "|"), query.name)]

    def compare(self, label: str, ours: Session, rival: str, theirs: Session) -> list[str]:
        """TPC-DS has ties under LIMIT, so its rows are only counted."""
        suite, scale = self.folder.name.split("_")
        title = f"{suite}, scale factor {scale}{label}"
        checks = dict.fromkeys(["holo", rival], same_answer if suite == "tpch" else same_length)
        ours.run(REQUIRE)
        means, totals, wrong = time_queries(title, {"holo": ours, rival: theirs}, self.queries,
                                            self.runs, checks)
        self.note(f"{title}, geometric mean", means, rival)
        self.note(f"{title}, total", totals, rival)
        return wrong + unlike_published(ours, self.queries, self.folder)

    def against_duckdb(self) -> list[str]:
        key = self.folder.name
        with self.holo.connect(key) as ours, self.duckdb.connect(key) as theirs:
            return self.compare("", ours, "duckdb", theirs)

    def with_little_memory(self) -> list[str]:
        """Memory is sampled in a pass of its own, since sampling takes time."""
        key = self.folder.name
        with self.holo.connect(key) as limited, self.holo.connect(key) as unlimited:
            limited.run(f"SET holo.max_memory = '{MEMORY_LIMIT_MB}MB'")
            wrong = self.compare(f", {MEMORY_LIMIT_MB} MB", limited, "unlimited", unlimited)
            with private_memory_samples(limited) as samples:
                for query in self.queries:
                    limited.run(query.sql)
        peak = {"holo": max(samples) / 2**20, "the limit": MEMORY_LIMIT_MB}
        print_row("peak private memory, MB", peak, 1)
        self.note("peak private memory", peak, "the limit")
        return wrong

    def on_s3(self) -> list[str]:
        key = self.folder.name
        self.holo.copy(key, "cold")
        with (running_store(self.folder.parent / "minio") as store,
              self.holo.connect("cold") as cold, self.holo.connect(key) as hot):
            cold.run(store.server_sql())
            for path in self.folder.glob("*.csv"):
                cold.run(f"CALL holo.move_to_cold('{path.stem}', 'lake')")
            wrong = self.compare(", on S3", cached(cold), "hot", hot)
        self.holo.drop("cold")
        return wrong


def measure_tpc(holo: Postgres, duckdb: DuckDB, measure: str, scale: int, only: str, runs: int,
                reload: bool, note: Note) -> list[str]:
    name, _, variant = measure.partition("-")
    folder = duckdb.folder / f"{name}_{scale}"
    generate(name, scale, folder)
    prepare(holo, duckdb, folder, reload)
    suite = Suite(holo, duckdb, folder, only, runs, note)
    return {"": suite.against_duckdb, "memory": suite.with_little_memory,
            "cold-cached": suite.on_s3}[variant]()
