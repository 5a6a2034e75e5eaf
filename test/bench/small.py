"""Small queries on a table of 1,000 rows, where the cost is planning and starting up."""

import re
import statistics
import subprocess

from queries import print_header, print_row, same_answer

TRANSACTIONS = 1000

TABLE = """
CREATE TABLE small (id integer PRIMARY KEY, shop integer, amount numeric(10, 2), note text)
    WITH (autovacuum_enabled = false);
INSERT INTO small
    SELECT i, i % 10, i * 7919 % 10000 / 100.0, 'note ' || i % 50 FROM generate_series(1, 1000) i;
"""

QUERIES = {
    "key": "SELECT * FROM small WHERE id = :n",
    "count": "SELECT count(*) FROM small WHERE amount > 50 AND id <> :n",
    "group": "SELECT shop, sum(amount) FROM small GROUP BY shop ORDER BY shop",
    "top": "SELECT id, note FROM small ORDER BY amount DESC, id LIMIT 10",
    "rows": "SELECT id, amount FROM small WHERE note = 'note 7' ORDER BY amount, id",
}


def latency(engine, sql, protocol):
    command = ["pgbench", "--no-vacuum", "--file=-", f"--protocol={protocol}", "--random-seed=1",
               f"--transactions={TRANSACTIONS}", engine.address("small")]
    result = subprocess.run(command, input=f"\\set n random(1, 1000)\n{sql}\n", encoding="utf-8",
                            capture_output=True)
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    return 1 / float(re.search(r"^tps = ([\d.]+)", result.stdout, re.MULTILINE)[1])


def run_once(engine, sql):
    with engine.connect("small") as session:
        return session.run(sql)


def time_small_query(engines, sql, protocol, runs):
    samples = {engine.name: [] for engine in engines}
    for _ in range(runs):
        for engine in engines:
            samples[engine.name].append(latency(engine, sql, protocol))
    return {name: statistics.median(times) for name, times in samples.items()}


def time_small_queries(holo, heap, runs):
    """Prints a table. Returns each case's seconds, and the queries whose answers differ."""
    engines = [holo, heap]
    for engine in engines:
        engine.create("small")
        run_once(engine, TABLE + "ANALYZE small")
    run_once(heap, "VACUUM small")

    print_header("small queries", "µs", ["holo", "heap"])
    rows, wrong = [], []
    for place in "memtable", "flushed":
        if place == "flushed":
            run_once(holo, "SELECT holo.flush('small'); VACUUM ANALYZE small")
        for name, sql in QUERIES.items():
            if not same_answer(*(run_once(engine, sql.replace(":n", "7")) for engine in engines)):
                wrong.append(name)
            for protocol in "simple", "prepared":
                rows.append(time_small_query(engines, sql, protocol, runs))
                print_row(f"{name}, {protocol}, {place}", rows[-1], 1e6)
    return rows, wrong
