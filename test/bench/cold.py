"""The cold tier: against the same table when hot, and against DuckDB on the same files."""

import json
import shutil
import statistics
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Callable, Iterator

from engines import Session, literal
from queries import print_header, print_row

MEASURES = ["cold-size", "cold-cached", "cold-uncached", "cold-key", "parquet"]
DELAY_SECONDS = 0.020
UPDATES = 9

# An engine that keeps what it has read is measured with that turned off, or emptied.
DUCKDB_FORGETS = "SET enable_external_file_cache = false"


class Store:
    """MinIO behind the tests' proxy."""

    def __init__(self, facts: dict[str, str]) -> None:
        self.facts = facts
        self.address = facts["endpoint"].removeprefix("http://")

    def set_delay(self, seconds: float) -> None:
        connection = HTTPConnection(self.address)
        connection.request("PUT", "/_proxy/rules", json.dumps({"delay": seconds}))
        connection.getresponse().read()

    def options(self, *names: str) -> str:
        return ", ".join(f"{name} {literal(self.facts[name])}" for name in names)

    def server_sql(self) -> str:
        return ("CREATE SERVER lake FOREIGN DATA WRAPPER holo_s3 "
                f"OPTIONS ({self.options('endpoint', 'bucket')}); "
                "CREATE USER MAPPING FOR PUBLIC SERVER lake "
                f"OPTIONS ({self.options('access_key_id', 'secret_access_key')})")

    def duckdb_sql(self) -> str:
        return (f"LOAD httpfs; CREATE SECRET (TYPE s3, KEY_ID '{self.facts['access_key_id']}', "
                f"SECRET '{self.facts['secret_access_key']}', ENDPOINT '{self.address}', "
                f"URL_STYLE 'path', USE_SSL false); {DUCKDB_FORGETS}")


@contextmanager
def running_store(folder: Path) -> Iterator[Store]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    script = Path(__file__).parent.parent / "s3" / "store.py"
    with subprocess.Popen([sys.executable, "-B", script, folder], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        yield Store(json.loads(process.stdout.readline()))
    shutil.rmtree(folder)


class Prepared:
    """A session that does something, untimed, before each query."""

    def __init__(self, session: Session, prepare: Callable[[str], object]) -> None:
        self.session = session
        self.prepare = prepare

    def timed(self, sql: str) -> Any:
        self.prepare(sql)
        return self.session.timed(sql)

    def run(self, sql: str) -> Any:
        return self.timed(sql)[1]


def uncached(session: Session) -> Prepared:
    return Prepared(session, lambda _: session.run("SELECT holo.clear_cache()"))


def cached(session: Session) -> Prepared:
    """A column is cached in holo's own format by its second use."""
    seen: set[str] = set()

    def warm(sql: str) -> None:
        if sql not in seen:
            seen.add(sql)
            session.run(sql)
    return Prepared(session, warm)


class ColdBench:
    """`bench` is bench.py's, and has loaded `data` into holo and DuckDB."""

    def __init__(self, bench: Any, data: Any, stack: ExitStack) -> None:
        self.bench = bench
        self.data = data
        self.stack = stack
        self.folder = bench.duckdb.folder
        self.parquet = self.folder / "parquet" / f"{data.key}.parquet"

    def duckdb(self, preamble: str) -> Session:
        """A session on a database in memory."""
        session = self.stack.enter_context(self.bench.duckdb.connect("", preamble))
        # conda-forge cannot sign its build of httpfs.
        session.command[-1] = "-unsigned"
        return session

    def holo(self, key: str) -> Session:
        return self.stack.enter_context(self.bench.holo.connect(key))

    def duckdb_on(self, files: list[str], preamble: str) -> Session:
        return self.duckdb(f"{preamble}; CREATE TEMPORARY VIEW {self.data.table} AS "
                           f"FROM read_parquet([{', '.join(map(literal, files))}])")

    def write_parquet(self) -> None:
        self.parquet.parent.mkdir(exist_ok=True)
        with self.bench.duckdb.connect(self.data.key) as session:
            session.run(f"COPY {self.data.table} TO {literal(self.parquet)} (COMPRESSION zstd)")

    def move(self, store: Store, key: str, change: str = "") -> Session:
        self.bench.holo.copy(self.data.key, key)
        session = self.holo(key)
        session.run(f"{change}; {store.server_sql()}")
        print_header(f"{self.data.name}: moving to S3", "s", ["holo"])
        seconds, _ = session.timed(f"CALL holo.move_to_cold('{self.data.table}', 'lake')")
        print_row("holo.move_to_cold", {"holo": seconds}, 1)
        return session

    def compare_size(self, objects: list[list[str]]) -> None:
        sizes = {"holo": sum(int(size) for _, size in objects),
                 "duckdb": self.parquet.stat().st_size}
        print_header(f"{self.data.name}: size as Parquet", "MB", list(sizes))
        print_row("with zstd", sizes, 1e-6)
        self.bench.note(f"{self.data.name}: bytes on S3", sizes, "duckdb")

    def time_moved(self, store: Store, measures: list[str]) -> None:
        data = self.data
        session = self.move(store, "cold")
        objects = self.duckdb(store.duckdb_sql()).run(
            f"SELECT filename, size FROM read_blob('s3://{store.facts['bucket']}/**')")
        if "cold-size" in measures:
            self.compare_size(objects)
        if "cold-cached" in measures:
            self.bench.time(f"{data.name}: cached cold queries", data,
                            {"holo": cached(session), "hot": self.holo(data.key)}, "hot")
        if "cold-uncached" in measures:
            files = [name for name, _ in objects if name.endswith(".parquet")]
            rival = self.duckdb_on(files, store.duckdb_sql())
            store.set_delay(DELAY_SECONDS)
            self.bench.time(f"{data.name}: uncached cold queries", data,
                            {"holo": uncached(session), "duckdb": rival})
            store.set_delay(0)

    def time_key(self, store: Store) -> None:
        table, rows = self.data.table, self.data.rows
        session = self.move(store, "keyed", f"ALTER TABLE {table} ADD id bigserial PRIMARY KEY, "
                            "ADD changes integer NOT NULL DEFAULT 0")
        sizes = session.run(f"SELECT pg_table_size('{table}'), pg_indexes_size('{table}')")[0]
        print_header(f"{self.data.name}: a cold table with a primary key", "", ["holo"])
        for label, size in zip(["table", "index"], sizes):
            print_row(f"local bytes a row, in the {label}", {"holo": int(size) / rows}, 1)
        store.set_delay(DELAY_SECONDS)
        times = [uncached(session).timed(f"UPDATE {table} SET changes = 1 WHERE id = {key}")[0]
                 for key in range(1, rows, rows // UPDATES + 1)]
        store.set_delay(0)
        print_row("ms for an uncached update by key", {"holo": statistics.median(times)}, 1000)

    def time_imported(self) -> None:
        data = self.data
        self.bench.holo.create("imported")
        session = self.holo("imported")
        session.run("CREATE SERVER local FOREIGN DATA WRAPPER holo_s3 "
                    f"OPTIONS (endpoint {literal(f'file://{self.parquet.parent}')}); "
                    f"SELECT holo.import_table('{data.table}', 'local', '{self.parquet.name}'); "
                    f"ANALYZE {data.table}")
        rival = self.duckdb_on([str(self.parquet)], "SELECT 1")
        for label, holo in ("uncached", uncached(session)), ("cached", cached(session)):
            self.bench.time(f"{data.name}: local Parquet, {label}", data,
                            {"holo": holo, "duckdb": rival})


def measure_cold(bench: Any, data: Any, measures: list[str]) -> None:
    with ExitStack() as stack:
        cold = ColdBench(bench, data, stack)
        cold.write_parquet()
        if set(measures) - {"parquet"}:
            store = stack.enter_context(running_store(cold.folder / "minio"))
            if set(measures) - {"parquet", "cold-key"}:
                cold.time_moved(store, measures)
            if "cold-key" in measures:
                cold.time_key(store)
        if "parquet" in measures:
            cold.time_imported()
    for key in "cold", "keyed", "imported":
        bench.holo.drop(key)
