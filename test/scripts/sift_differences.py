"""Prints the differences in a pg_regress run that are neither a plan nor an unspecified row order.

The argument is the run's regression.diffs, which names each pair of expected and actual files.
"""
import difflib
import re
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

RULE = re.compile(r"-+(\+-+)*")
FOOTER = re.compile(r"\(\d+ rows?\)")
EXPLAIN = re.compile(r"\bexplain", re.IGNORECASE)
PLAN = re.compile(r"QUERY PLAN|Scan (using \S+ )?on |Custom Scan \(Holo|did not get .* plan for")
CONTEXT_LINES = 6


class Piece(NamedTuple):
    """A line of output, or a whole result table without its padding."""

    lines: tuple[str, ...]
    is_table: bool = False


def table_end(lines: list[str], header: int) -> int | None:
    """Gives the index after the result table that starts at `header`, if one does."""
    if header + 1 == len(lines) or not RULE.fullmatch(lines[header + 1]):
        return None
    if lines[header].startswith("--") or len(lines[header]) != len(lines[header + 1]):
        return None
    for index in range(header + 2, len(lines)):
        if FOOTER.fullmatch(lines[index]):
            return index + 1
        if not lines[index]:
            break
    return None


def read_pieces(path: str) -> list[Piece]:
    lines = Path(path).read_text(errors="replace").split("\n")
    pieces = []
    index = 0
    while index < len(lines):
        end = table_end(lines, index)
        if end is None:
            pieces.append(Piece((lines[index],)))
        else:
            rows = [lines[index], *lines[index + 2:end]]
            pieces.append(Piece(tuple(" ".join(row.split()) for row in rows), is_table=True))
        index = end or index + 1
    return pieces


def statement_before(pieces: list[Piece], index: int) -> list[str]:
    """Gives the echoed statement whose output starts at `index`, as far as it can be told."""
    lines: list[str] = []
    for piece in reversed(pieces[max(0, index - 60):index]):
        line = piece.lines[0]
        if piece.is_table or (lines and (not line or line.endswith(";"))):
            break
        lines.insert(0, line)
    return lines


def orders_its_rows(statement: str) -> bool:
    outermost, nested = statement, 1
    while nested:
        outermost, nested = re.subn(r"\([^()]*\)", "", outermost)
    return re.search(r"order\s+by", outermost, re.IGNORECASE) is not None


def is_about_plans(statement: str, expected: list[Piece], actual: list[Piece]) -> bool:
    pieces = expected + actual
    if any(piece.lines[0].startswith("ERROR:") for piece in pieces):
        return False
    if all(piece.lines[0] == "estimated | actual" for piece in pieces):
        return len(pieces) == 2 and len({piece.lines[1].split()[-1] for piece in pieces}) == 1
    return EXPLAIN.search(statement) is not None or all(
        PLAN.search("\n".join(piece.lines)) for piece in pieces
    )


def classify(statement: list[str], expected: list[Piece], actual: list[Piece]) -> str:
    code = "\n".join(line.partition("--")[0] for line in statement)
    if is_about_plans(code, expected, actual):
        return "plan"
    rows = [[sorted(piece.lines) for piece in side] for side in (expected, actual)]
    return "row order" if rows[0] == rows[1] and not orders_its_rows(code) else "other"


def show(name: str, statement: list[str], expected: list[Piece], actual: list[Piece]) -> None:
    before = [line for piece in expected for line in piece.lines]
    after = [line for piece in actual for line in piece.lines]
    print(f"@@ {name}")
    for line in statement[-CONTEXT_LINES:]:
        print(f"  {line}")
    for line in list(difflib.unified_diff(before, after, n=1, lineterm=""))[3:]:
        print(line)


def sift(expected_path: str, actual_path: str) -> Counter[str]:
    expected, actual = read_pieces(expected_path), read_pieces(actual_path)
    counts: Counter[str] = Counter()
    for tag, start, end, actual_start, actual_end in difflib.SequenceMatcher(
        None, expected, actual, autojunk=False
    ).get_opcodes():
        if tag == "equal":
            continue
        difference = (statement_before(expected, start), expected[start:end],
                      actual[actual_start:actual_end])
        kind = classify(*difference)
        counts[kind] += 1
        if kind == "other":
            show(Path(actual_path).stem, *difference)
    return counts


def main() -> None:
    diffs = Path(sys.argv[1])
    text = diffs.read_text(errors="replace") if diffs.exists() else ""
    pairs = re.findall(r"^--- (\S+\.out)\t.*\n\+\+\+ (\S+\.out)\t", text, re.MULTILINE)
    counts = sum((sift(*pair) for pair in pairs), Counter[str]())
    print(f"{len(pairs)} tests differ, in {counts['plan']} plans, {counts['row order']} row orders "
          f"and the {counts['other']} places above")


if __name__ == "__main__":
    main()
