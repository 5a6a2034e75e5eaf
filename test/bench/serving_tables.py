"""The serving benchmark's table in each layout, and the CPU time that the server uses."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from engines import DuckDB, Postgres, Session, literal
from writes import flush, run_once

FILES = Path(__file__).parent / "accounts"
ORIENTATIONS = {"heap": None, "row": "row", "column": "column", "hybrid": "row,column"}


@dataclass
class Source:
    """The rows as a CSV file, in the form that DuckDB.generate takes."""

    rows: int
    csv: Path
    table: str = "accounts"

    def sql(self, name: str) -> str:
        return (FILES / f"{name}.sql").read_text()


@dataclass
class Table:
    """The table `accounts`, with ids from 1 to `rows`, in a database of its own."""

    engine: Postgres
    layout: str
    rows: int
    suffix: str = ""

    @property
    def key(self) -> str:
        return f"accounts_{self.layout}_{self.rows}{self.suffix}"

    def address(self) -> str:
        return self.engine.address(self.key)

    def connect(self) -> Session:
        return self.engine.connect(self.key)

    def run(self, sql: str) -> list[list[str]]:
        return run_once(self.engine, self.key, sql)

    def is_loaded(self) -> bool:
        return self.engine.has(self.key)

    def load(self, duckdb: DuckDB) -> None:
        print(f"loading {self.key}", flush=True)
        source = Source(self.rows, duckdb.folder / f"accounts_{self.rows}.csv")
        if not source.csv.exists():
            duckdb.generate(source)
        orientation = ORIENTATIONS[self.layout]
        options = f"WITH (orientation = '{orientation}')" if orientation else ""
        self.engine.drop(self.key)
        self.engine.create("loading")
        with self.engine.connect("loading") as session:
            session.run(source.sql("table") + options)
            session.run(f"COPY accounts FROM {literal(source.csv)} (FORMAT csv)")
            session.run("ALTER TABLE accounts ADD PRIMARY KEY (id)")
            flush(self.engine, session, "accounts")
        self.engine.rename("loading", self.key)

    def copy(self) -> "Table":
        copy = Table(self.engine, self.layout, self.rows, "_copy")
        self.engine.copy(self.key, copy.key)
        return copy

    def drop(self) -> None:
        self.engine.drop(self.key)

    def settle(self) -> None:
        """Does the work that writes have left for later, so that it delays no other run."""
        if self.layout == "heap":
            self.run("VACUUM accounts; CHECKPOINT")
        else:
            self.run("SELECT holo.flush('accounts'); CHECKPOINT")

    def read_files(self) -> None:
        """Brings the table and its index into the operating system's cache."""
        folder = self.run("SELECT current_setting('data_directory') || '/base/' || oid "
                          "FROM pg_database WHERE datname = current_database()")[0][0]
        for path in Path(folder).glob("[0-9]*"):
            with path.open("rb") as file, open(os.devnull, "wb") as nowhere:
                while os.sendfile(nowhere.fileno(), file.fileno(), None, 1 << 30):
                    pass

    def end_sessions(self) -> None:
        self.run("""SET client_min_messages = error;
                    SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
                    WHERE datname = current_database() AND backend_type = 'client backend'
                        AND pid <> pg_backend_pid()""")

    def size(self) -> int:
        return int(self.run("SELECT pg_total_relation_size('accounts')")[0][0])

    def check_count(self) -> None:
        if self.run("SELECT count(*) FROM accounts") != [[str(self.rows)]]:
            raise SystemExit(f"{self.key} has lost or gained rows")


def process_seconds(pid: int) -> float:
    """The CPU time of all the threads of a process, from what clock_getcpuclockid gives."""
    return time.clock_gettime(~pid << 3 | 2)


class ServerClock:
    """The CPU time of all the server's processes, those that have ended too."""

    def __init__(self, table: Table) -> None:
        lock_file = table.run("SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)")
        self.postmaster = int(lock_file[0][0])

    def _children(self) -> list[int]:
        listing = Path(f"/proc/{self.postmaster}/task/{self.postmaster}/children")
        return [int(child) for child in listing.read_text().split()]

    def _postmaster_seconds(self) -> float:
        """Its own, and that of the children that it has waited for."""
        fields = Path(f"/proc/{self.postmaster}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def seconds(self) -> float:
        """A child that ends meanwhile would count twice or not at all, so that is a retry."""
        while True:
            children = self._children()
            try:
                total = self._postmaster_seconds() + sum(map(process_seconds, children))
            except OSError:
                continue
            if self._children() == children:
                return total
