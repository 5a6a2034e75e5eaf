"""Writes a TPC data set, its queries and any published answers into a folder.

It runs under the DuckDB that has the generators built in: tpc_generate.py tpch|tpcds SCALE FOLDER.
"""

import sys
from pathlib import Path

import duckdb


def generate(suite: str, scale: int, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    database = folder / "generating.duckdb"
    database.unlink(missing_ok=True)
    with duckdb.connect(database, config={"autoinstall_known_extensions": False}) as session:
        session.execute(f"CALL {'dbgen' if suite == 'tpch' else 'dsdgen'}(sf = {scale})")
        target = str(folder).replace("'", "''")
        session.execute(f"EXPORT DATABASE '{target}' (FORMAT csv, HEADER false)")
        answers = session.execute("SELECT query_nr, answer FROM tpch_answers() "
                                  "WHERE scale_factor = ? AND ? = 'tpch'", [scale, suite])
        for number, answer in answers.fetchall():
            (folder / f"q{number}.answer").write_text(answer)

        # The even-numbered TPC-DS queries are kept back, to check later that speed is general.
        queries = session.execute(f"SELECT query_nr, query FROM {suite}_queries()").fetchall()
        (folder / "queries.sql").write_text("".join(
            f"-- q{number}\n{query.strip().rstrip(';')};\n" for number, query in queries
            if suite == "tpch" or number % 2 == 1))
    database.unlink()


if __name__ == "__main__":
    generate(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
