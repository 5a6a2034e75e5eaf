"""Query files, and timing their queries on several engines side by side."""

import math
import re
import statistics
from dataclasses import dataclass

from engines import QueryFailed

INTEGER = re.compile(r"-?\d+")


@dataclass
class Query:
    name: str
    sql: str
    duckdb_sql: str

    def sql_for(self, engine):
        return self.duckdb_sql if engine == "duckdb" else self.sql


def statements(path):
    """Each ends with a semicolon at the end of a line."""
    return [text.strip() for text in re.split(r";[ \t]*(?:\n|$)", path.read_text()) if text.strip()]


def read_queries(path, duckdb_path=None):
    """A query's name is the one-word comment above it, or else q and its number."""
    queries = []
    pairs = zip(statements(path), statements(duckdb_path or path), strict=True)
    for number, (sql, duckdb_sql) in enumerate(pairs, 1):
        comment = re.match(r"-- (\w+)\n", sql)
        queries.append(Query(comment[1] if comment else f"q{number}", sql, duckdb_sql))
    return queries


def same_value(a, b):
    """Integers and text must be equal. Engines round fractions differently."""
    if a == b or (INTEGER.fullmatch(a) and INTEGER.fullmatch(b)):
        return a == b
    try:
        return math.isclose(float(a), float(b), rel_tol=1e-9, abs_tol=1e-12)
    except ValueError:
        return False


def same_answer(a, b):
    return len(a) == len(b) and all(
        len(x) == len(y) and all(map(same_value, x, y)) for x, y in zip(a, b))


def same_length(a, b):
    return len(a) == len(b)


def time_query(sessions, query, runs, checks):
    """Returns each engine's median seconds after one warming run, and who disputes the first."""
    answers = {name: session.run(query.sql_for(name)) for name, session in sessions.items()}
    samples = {name: [] for name in sessions}
    for _ in range(runs):
        for name, session in sessions.items():
            samples[name].append(session.timed(query.sql_for(name))[0])
    first = next(iter(answers.values()))
    dissent = [name for name, answer in answers.items() if not checks[name](first, answer)]
    return {name: statistics.median(times) for name, times in samples.items()}, dissent


def ratios(values):
    """holo's figure over each other engine's."""
    return {name: values["holo"] / value for name, value in values.items()
            if name != "holo" and "holo" in values}


def print_header(title, unit, names):
    others = [f"holo/{name}" for name in ratios(dict.fromkeys(names, 1))]
    print(f"\n{title + ', ' + unit:44}" + "".join(f"{name:>12}" for name in [*names, *others]))


def print_row(label, values, scale, remark=""):
    cells = [f"{value * scale:12.2f}" for value in values.values()]
    cells += [f"{ratio:12.3f}" for ratio in ratios(values).values()]
    print(f"  {label:42}" + "".join(cells) + remark, flush=True)


def time_queries(title, sessions, queries, runs, checks):
    """Prints a table. Returns the geometric means, the totals, and the queries that went wrong."""
    print_header(title, "ms", list(sessions))
    rows, wrong = [], []
    for query in queries:
        try:
            seconds, dissent = time_query(sessions, query, runs, checks)
        except QueryFailed:
            print(f"  {query.name:42}FAILED")
            wrong.append(query.name)
            continue
        print_row(query.name, seconds, 1000, "".join(f"  {name} DIFFERS" for name in dissent))
        rows.append(seconds)
        wrong += [query.name] * bool(dissent)
    if not rows:
        raise SystemExit(f"{title}: no query ran")

    means = {name: statistics.geometric_mean(row[name] for row in rows) for name in sessions}
    totals = {name: sum(row[name] for row in rows) for name in sessions}
    print_row("geometric mean", means, 1000)
    print_row("total", totals, 1000)
    return means, totals, wrong
