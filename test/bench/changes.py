"""Change data capture into holo and heap: the recipe of docs/upserts.md, and a subscription."""

import argparse
import os
import random
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from engines import Postgres, Session
from serving import print_figures, print_heading
from serving_tables import ORIENTATIONS, ServerClock, Table
from writes import flush

MEASURES = ["changes", "subscription"]
FILES = Path(__file__).parent / "capture"
BATCH_ROWS = 1000

# The key, the version and whether it is a delete.
Change = tuple[int, int, bool]

FILL = """INSERT INTO account_changes
          SELECT id, 0, NULL, 'owner ' || id % 100000, id % 977 FROM generate_series(1, {}) id"""
DIGEST = "SELECT count(*), sum(hashtext(a::text)) FROM accounts a"

# A transaction of 700 updates, 200 inserts and 100 deletes, of keys all over the table.
PUBLISHED = """
BEGIN;
UPDATE account_changes SET version = version + 1, balance = balance + 1
    WHERE id = ANY ('{{{updated}}}');
INSERT INTO account_changes SELECT id, 0, NULL, 'new', 0
    FROM generate_series({new}, {new} + 199) id;
DELETE FROM account_changes WHERE id = ANY ('{{{deleted}}}');
COMMIT"""


def definitions(layout: str) -> str:
    sql = (FILES / "tables.sql").read_text()
    if layout == "heap":
        return re.sub(r"USING holo WITH \(.*\)", "", sql)
    return sql.replace("WITH (", f"WITH (orientation = '{ORIENTATIONS[layout]}', ")


def deliveries(rows: int, count: int) -> list[Change]:
    """A tenth are deletes, a fifth have new keys, and a tenth come twice. All are up to five
    batches late."""
    draw = random.Random(1)
    changes = [(draw.randint(1, rows * 5 // 4), version, draw.random() < 0.1)
               for version in range(1, count * 10 // 11 + 1)]
    changes += draw.sample(changes, count - len(changes))
    return sorted(changes, key=lambda change: change[1] + draw.random() * 5 * BATCH_ROWS)


def call_with(batch: list[Change]) -> str:
    rows = [(key, version, is_delete, *(("NULL", "NULL") if is_delete else (f"o{key}", version)))
            for key, version, is_delete in batch]
    arrays = ("'{" + ",".join(map(str, column)) + "}'" for column in zip(*rows))
    return f"EXECUTE apply({', '.join(arrays)})"


@contextmanager
def start_publisher() -> Iterator[str]:
    """A server of its own, so that the subscriber keeps its wal_level. Gives its address."""
    folder = Path(os.environ["BENCH_FOLDER"]) / "publisher"

    def shell(script: str) -> None:
        subprocess.run(["bash", "-c", f"source test/scripts/common.sh; {script}",
                        "test/scripts/bench", folder], check=True)

    shell('stop_server "$1"; create_server "$1"; start_server "$1" wal_level=logical')
    try:
        yield f"host={(folder / 'socket').read_text().strip()} user=postgres dbname=postgres"
    finally:
        shell('stop_server "$1"; rm -r "$1"')


def connect(address: str) -> Session:
    return Session(["psql", "-Xqt", "--csv", "-vON_ERROR_STOP=1", address], r"\echo", "")


class Changes:
    def __init__(self, options: argparse.Namespace, holo: Postgres, heap: Postgres) -> None:
        self.rows, self.count = options.change_table_rows, options.changes
        self.tables = [Table(heap if layout == "heap" else holo, layout, self.rows, "_changes")
                       for layout in ORIENTATIONS if layout in options.layouts]
        self.rates: dict[str, float] = {}
        self.costs: dict[str, float] = {}
        self.digests: set[str] = set()

    @contextmanager
    def fresh(self, table: Table) -> Iterator[Session]:
        table.engine.create(table.key)
        with table.connect() as session:
            session.run(f"{definitions(table.layout)} {FILL.format(self.rows)}")
            flush(table.engine, session, "account_changes")
            if table.layout != "heap":
                session.run("SELECT holo.compact('account_changes')")
            session.run("CHECKPOINT")
            yield session
            self.digests.add(str(session.run(DIGEST)))
        table.drop()

    @contextmanager
    def timed(self, table: Table) -> Iterator[None]:
        clock = ServerClock(table)
        used, started = clock.seconds(), time.perf_counter()
        yield
        self.rates[table.layout] = self.count / (time.perf_counter() - started) / 1000
        self.costs[table.layout] = (clock.seconds() - used) / self.count * 1e6

    def report(self, label: str) -> None:
        if len(self.digests) != 1:
            raise SystemExit(f"the tables differ after {label}")
        self.digests.clear()
        print_figures(label, self.rates, self.costs)

    def changes(self) -> None:
        stream = deliveries(self.rows, self.count)
        calls = [call_with(stream[first:first + BATCH_ROWS])
                 for first in range(0, len(stream), BATCH_ROWS)]
        for table in self.tables:
            with self.fresh(table) as session:
                session.run(f"PREPARE apply AS {(FILES / 'apply.sql').read_text()}")
                with self.timed(table):
                    for call in calls:
                        session.run(call)
        self.report("the recipe")

    def publish(self, publisher: Session) -> str:
        """Makes the changes, after a slot for each table. Returns a position in the last."""
        publisher.run(f"{definitions('heap')} {FILL.format(self.rows)}")
        publisher.run("CREATE PUBLICATION changes FOR TABLE account_changes")
        for table in self.tables:
            publisher.run("SELECT pg_create_logical_replication_slot"
                          f"('{table.layout}', 'pgoutput')")
        draw = random.Random(1)
        for first in range(0, self.count, BATCH_ROWS):
            keys = [str(key) for key in draw.sample(range(1, self.rows + 1), 800)]
            publisher.run(PUBLISHED.format(updated=",".join(keys[:700]), new=self.rows + 1 + first,
                                           deleted=",".join(keys[700:])))
        return publisher.run("INSERT INTO account_changes VALUES (0, 0) "
                             "RETURNING pg_current_wal_insert_lsn()")[0][0]

    def subscribe(self, table: Table, address: str, last: str) -> None:
        with self.fresh(table) as session:
            session.run(f"CREATE SUBSCRIPTION changes CONNECTION '{address}' PUBLICATION changes "
                        f"WITH (create_slot = false, slot_name = '{table.layout}', "
                        "copy_data = false)")
            applied = "SELECT coalesce(max(remote_lsn), '0/0') FROM pg_replication_origin_status"
            while session.run(applied) == [["0/0"]]:
                time.sleep(0.005)
            with self.timed(table):
                while session.run(f"SELECT ({applied}) >= '{last}'") != [["t"]]:
                    time.sleep(0.02)
            session.run("DROP SUBSCRIPTION changes")

    def subscription(self) -> None:
        with start_publisher() as address, connect(address) as publisher:
            last = self.publish(publisher)
            self.digests.add(str(publisher.run(DIGEST)))
            for table in self.tables:
                self.subscribe(table, address, last)
        self.report("a subscription")


def measure_changes(options: argparse.Namespace, holo: Postgres, heap: Postgres) -> None:
    chosen = [name for name in MEASURES if name in options.measures]
    changes = Changes(options, holo, heap)
    if chosen:
        print_heading(f"changes to {changes.rows:,} rows",
                      [table.layout for table in changes.tables],
                      "1,000 changes/s", "server CPU, µs/change")
    for name in chosen:
        getattr(changes, name)()


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(", ".join(MEASURES)).add_argument
    add("--change-table-rows", type=int, default=2_000_000)
    add("--changes", type=int, default=500_000, help=f"in batches or transactions of {BATCH_ROWS}")
