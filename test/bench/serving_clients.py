"""The serving benchmark's statements, and pgbench and JDBC as its clients.

Key i of a statement's n comes from the i-th of n equal slices of the distribution, so the keys are
distinct. Skewed keys follow Zipf's law. Multiplying by a prime then scatters them over the table.
Writers share no key, like the consumers of a partitioned stream. ServingClient.java does the same.
"""

import os
import random
import re
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from serving_tables import Table

LIST_KEYS = 100
BATCH_ROWS = 1000
PIPELINE_DEPTH = 100
SCATTER = 2654435761
DRAW = "\\set u random(0, 999999999) / 1e9\n"

LOOKUP = "SELECT * FROM accounts WHERE id = {}"
ON_CONFLICT = """ON CONFLICT (id) DO UPDATE SET version = excluded.version, owner = excluded.owner,
    region = excluded.region, balance = excluded.balance, score = excluded.score,
    active = excluded.active, updated = excluded.updated, status = excluded.status,
    token = excluded.token"""
UPSERT = """\\set version random(1, 1000000000)
INSERT INTO accounts
SELECT id, :version::bigint, mix % 100000, mix % 50, mix % 10000000 * 0.01,
       mix % 1000000 / 1024::float8, mix % 10 <> 0, now(), 'status ' || mix % 8, to_hex(mix * mix)
FROM (SELECT id, (id * 48271 + :version::bigint) % 2147483647 AS mix
      FROM (SELECT {key} AS id FROM generate_series(0, {last}) i OFFSET 0) keys OFFSET 0) mixed
{on_conflict};
"""


def rank(keys: str, i: str, u: str, count: int, among: int) -> str:
    """An expression for pgbench or SQL, to be rounded down to a number from 0 to among - 1."""
    if keys == "uniform":
        return f"({i} + {u}) * {among // count}"
    return f"{i} - 1 + pow({among - count}, ({i} + {u}) / {count})"


def set_key(name: str, keys: str, i: int, count: int, rows: int) -> str:
    return f"\\set {name} int({rank(keys, str(i), ':u', count, rows)}) * {SCATTER} % {rows} + 1\n"


def point_script(keys: str, rows: int) -> str:
    return DRAW + set_key("id", keys, 0, 1, rows) + LOOKUP.format(":id") + ";\n"


def pipeline_script(keys: str, rows: int) -> str:
    return "\\startpipeline\n" + point_script(keys, rows) * PIPELINE_DEPTH + "\\endpipeline\n"


def list_script(keys: str, rows: int, array: str) -> str:
    draws = "".join(set_key(f"k{i}", keys, i, LIST_KEYS, rows) for i in range(LIST_KEYS))
    names = ",".join(f":k{i}" for i in range(LIST_KEYS))
    return DRAW + draws + LOOKUP.format(f"ANY ({array.replace('...', names)})") + ";\n"


def upsert_script(keys: str, rows: int, writers: int) -> str:
    among = rows // writers
    key = (f"floor({rank(keys, 'i', ':u::float8', BATCH_ROWS, among)})::bigint * {SCATTER} "
           f"% {among} * {writers} + :client_id::int + 1")
    return DRAW + UPSERT.format(key=key, last=BATCH_ROWS - 1, on_conflict=ON_CONFLICT)


@dataclass
class Work:
    """What a client did."""

    transactions: int
    seconds: float


@dataclass
class Transaction:
    """`ended` is the time of day. With a set rate, latency counts from the scheduled start."""

    ended: float
    latency: float


class Pgbench:
    """A run of pgbench, which starts at once."""

    def __init__(self, table: Table, script: str, clients: int, seconds: int, *arguments: str,
                 protocol: str = "prepared", logged: bool = False) -> None:
        self.folder = tempfile.TemporaryDirectory(dir=os.environ["BENCH_FOLDER"])
        Path(self.folder.name, "script").write_text(script)
        command = ["pgbench", "--no-vacuum", "--file=script", f"--protocol={protocol}",
                   f"--client={clients}", f"--time={seconds}", *["--log"] * logged, *arguments,
                   table.address()]
        self.process = subprocess.Popen(command, cwd=self.folder.name, encoding="utf-8",
                                        stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def __enter__(self) -> "Pgbench":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self.folder.cleanup()

    def finish(self) -> Work:
        output, errors = self.process.communicate()
        if self.process.returncode != 0 or "failed transactions: 0 " not in output:
            raise SystemExit(errors + output)
        count = int(re.findall(r"actually processed: (\d+)", output)[0])
        return Work(count, count / float(re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)[0]))

    def transactions(self) -> list[Transaction]:
        self.finish()
        with next(Path(self.folder.name).glob("pgbench_log.*")).open() as log:
            return [Transaction(int(fields[4]) + int(fields[5]) / 1e6, int(fields[2]) / 1e6)
                    for fields in map(str.split, log)]


def percentile(transactions: list[Transaction], percent: float) -> float:
    latencies = sorted(transaction.latency for transaction in transactions)
    return latencies[int(len(latencies) * percent / 100)] if latencies else float("nan")


class Jdbc:
    """One JVM serves every run, so that it compiles its code once."""

    def __init__(self, process: subprocess.Popen) -> None:
        self.process = process

    def run(self, table: Table, form: str, keys: str, clients: int, seconds: float) -> Work:
        request = [table.engine.database(table.key), table.engine.options(), form, keys,
                   table.rows, clients, seconds, random.getrandbits(60),
                   " ".join(ON_CONFLICT.split())]
        print(*request, sep="\t", file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().split()
        if not answer:
            raise SystemExit(f"the JDBC client failed at {form} on {table.key}")
        return Work(int(answer[0]), float(answer[1]))


@contextmanager
def start_jdbc() -> Iterator[Jdbc]:
    with tempfile.TemporaryDirectory() as classes:
        sources = sorted(Path(__file__).parent.glob("*.java"))
        subprocess.run(["javac", "-d", classes, *sources], check=True)
        command = ["java", "-XX:+UseSerialGC", "-cp", f"{classes}:/usr/share/java/postgresql.jar",
                   "ServingClient"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              encoding="utf-8") as process:
            yield Jdbc(process)
