"""holo, heap and DuckDB behind one interface, each driven through its own command-line client."""

import csv
import os
import shutil
import subprocess
import time
from pathlib import Path

END = "end of the answer"


class QueryFailed(Exception):
    pass


class Session:
    """A client that stays connected, so that a timing is a round trip through its pipes."""

    def __init__(self, command, echo, preamble):
        self.command = command
        self.echo = echo
        self.preamble = preamble
        self.client = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.client:
            self.client.communicate()

    def timed(self, sql):
        """Returns the seconds taken and the rows, as lists of strings."""
        if self.client is None:
            self.client = subprocess.Popen(
                self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
            self.timed(self.preamble)
        started = time.perf_counter()
        self.client.stdin.write(f"{sql}\n;\n{self.echo} {END}\n")
        self.client.stdin.flush()
        lines = []
        while (line := self.client.stdout.readline()) != END + "\n":
            if not line:
                self.client.communicate()
                self.client = None
                raise QueryFailed(sql)
            lines.append(line)
        seconds = time.perf_counter() - started
        return seconds, [row or [""] for row in csv.reader(lines)]

    def run(self, sql):
        return self.timed(sql)[1]


class Postgres:
    """The tables of one access method. Each data set has a database to itself."""

    def __init__(self, name, settings=()):
        self.name = name
        self.settings = [f"default_table_access_method={name}", *settings]

    def database(self, key):
        return f"{self.name}_{key}"

    def options(self):
        return " ".join(f"-c {setting}" for setting in self.settings)

    def address(self, key):
        return f"dbname={self.database(key)} options='{self.options()}'"

    def connect(self, key):
        return self._session(self.address(key))

    def _session(self, address):
        command = ["psql", "-Xqt", "--csv", "-Pnull=NULL", "-vON_ERROR_STOP=1", address]
        return Session(command, r"\echo", "SET client_min_messages = warning")

    def _run_once(self, sql, database="postgres"):
        with self._session(database) as session:
            return session.run(sql)

    def has(self, key):
        return [self.database(key)] in self._run_once("SELECT datname FROM pg_database")

    def create(self, key):
        self.drop(key)
        self._run_once(f"CREATE DATABASE {self.database(key)}")
        self._run_once("CREATE EXTENSION holo", self.database(key))

    def drop(self, key):
        self._run_once(f"DROP DATABASE IF EXISTS {self.database(key)}")

    def rename(self, key, new_key):
        self._run_once(f"ALTER DATABASE {self.database(key)} RENAME TO {self.database(new_key)}")

    def copy(self, key, copy_key):
        self.drop(copy_key)
        self._run_once(f"CREATE DATABASE {self.database(copy_key)} "
                       f"TEMPLATE {self.database(key)} STRATEGY file_copy")

    def load(self, data):
        """Returns the seconds that COPY took."""
        self.drop(data.key)
        self.create("loading")
        with self.connect("loading") as session:
            session.run(data.sql("table") + "CHECKPOINT")
            seconds, _ = session.timed(f"COPY {data.table} FROM {literal(data.csv)} (FORMAT csv)")
            session.run(f"VACUUM ANALYZE {data.table}; CHECKPOINT")
        self.rename("loading", data.key)
        return seconds

    def size(self, data):
        sql = f"SELECT pg_total_relation_size('{data.table}')"
        return int(self._run_once(sql, self.database(data.key))[0][0])

    def connect_to_copy(self, data):
        """A session on a copy of the data, in which nothing is vacuumed or flushed."""
        self.copy(data.key, "changed")
        self._run_once(f"ALTER TABLE {data.table} SET (autovacuum_enabled = false)",
                       self.database("changed"))
        return self.connect("changed")


class DuckDB:
    name = "duckdb"

    def __init__(self, folder):
        self.folder = Path(folder)

    def file(self, key):
        return self.folder / f"{key}.duckdb"

    def connect(self, key, preamble=""):
        command = [os.environ["DUCKDB"], "-init", os.devnull, "-batch", "-bail", "-csv",
                   "-noheader", "-nullvalue", "NULL", self.file(key)]
        return Session(command, ".print", "SET autoinstall_known_extensions = false; "
                       f"SET integer_division = true; {preamble}")

    def has(self, key):
        return self.file(key).exists()

    def _remove(self, key):
        for path in self.folder.glob(f"{key}.duckdb*"):
            if path.is_file():
                path.unlink()

    def generate(self, data):
        self._remove("generating")
        partial = data.csv.with_suffix(".partial")
        with self.connect("generating") as session:
            session.run(f"RESET integer_division; SET file_search_path = {literal(self.folder)}; "
                        f"SET VARIABLE rows = {data.rows}; SET VARIABLE seed = 1")
            session.run(data.sql("generate"))
            session.run(f"COPY {data.table} TO {literal(partial)} (FORMAT csv, HEADER false)")
        self._remove("generating")
        partial.rename(data.csv)

    def load(self, data):
        self._remove("loading")
        with self.connect("loading") as session:
            session.run(data.sql("table"))
            seconds, _ = session.timed(
                f"COPY {data.table} FROM {literal(data.csv)} "
                "(FORMAT csv, HEADER false, ALLOW_QUOTED_NULLS false); CHECKPOINT")
        self.file("loading").rename(self.file(data.key))
        return seconds

    def size(self, data):
        return self.file(data.key).stat().st_size

    def connect_to_copy(self, data):
        """A session on a copy of the data, in which nothing is checkpointed."""
        self._remove("changed")
        shutil.copyfile(self.file(data.key), self.file("changed"))
        return self.connect("changed", "SET checkpoint_threshold = '1TB'")


def literal(path):
    return "'" + str(path).replace("'", "''") + "'"
