"""Counts up keys until a server dies, or checks that no count that it acknowledged was lost.

Arguments: write or check, the port, and a file for the counts. `write` says when it has begun.
"""

import concurrent.futures
import json
import pathlib
import sys

from wire import Client

PORT = int(sys.argv[2])
RECORD = pathlib.Path(sys.argv[3])
WRITERS = 4


def write(number: int) -> int:
    client, acknowledged = Client(PORT, "app"), 0
    try:
        for i in range(sys.maxsize):
            acknowledged = client.pipeline([("INCR", f"count{number}")] * 5)[-1]
            if number == 0 and i == 30:
                print("writing", flush=True)
    except ConnectionError:
        pass
    return acknowledged


if sys.argv[1] == "write":
    with concurrent.futures.ThreadPoolExecutor(WRITERS) as pool:
        RECORD.write_text(json.dumps(list(pool.map(write, range(WRITERS)))))
else:
    counts = json.loads(RECORD.read_text())
    stored = Client(PORT, "app")("MGET", *(f"count{number}" for number in range(WRITERS)))
    assert counts[0] > 0 and all(int(s or 0) >= c for s, c in zip(stored, counts)), (stored, counts)
