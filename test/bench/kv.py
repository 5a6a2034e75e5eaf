"""Measures the Redis port beside Kvrocks and Valkey, with synced writes on all three.

Start a server with holo.kv_port set, and a role that may write holo.kv. Its keys are deleted.
"""

import argparse
import csv
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator

KEY = "key:__rand_int__"
COMMANDS = {
    "SET": ["SET", KEY, "__data__"],
    "GET": ["GET", KEY],
    "HSET": ["HSET", f"hash:{KEY}", "field", "__data__"],
    "HGETALL": ["HGETALL", f"hash:{KEY}"],
    "SET with a TTL": ["SET", f"ttl:{KEY}", "__data__", "EX", "100000"],
    "GET with a TTL": ["GET", f"ttl:{KEY}"],
}

# Bytes in a value, keys, depth of the pipeline, and requests.
SHAPES = [(100, 100000, 16, 400000), (100, 100000, 1, 100000),
          (100000, 1000, 16, 4000), (100000, 1000, 1, 4000)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serve(program: Path, settings: dict[str, str]) -> Iterator[list[str]]:
    """Gives the options that reach the server."""
    port = free_port()
    with tempfile.TemporaryDirectory(dir=".") as folder:
        settings = {"bind": "127.0.0.1", "port": str(port), "dir": folder, **settings}
        arguments = [word for name, value in settings.items() for word in (f"--{name}", value)]
        with subprocess.Popen([program, *arguments], stdout=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None:
                    with socket.socket() as probe:
                        if probe.connect_ex(("127.0.0.1", port)) == 0:
                            break
                    time.sleep(0.1)
                yield ["-p", str(port)]
            finally:
                server.terminate()


def measure(programs: Path, target: list[str], arguments: list[str]) -> float:
    output = subprocess.run([programs / "valkey-benchmark", *target, "--csv", *arguments],
                            check=True, text=True, stdout=subprocess.PIPE).stdout
    return float(list(csv.reader(output.splitlines()))[-1][1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path,
                        help="the bin folder of conda-forge's valkey-server and kvrocks")
    parser.add_argument("--port", default="6379")
    parser.add_argument("--role", default="app")
    parser.add_argument("--password", default="secret")
    parser.add_argument("--scale", type=float, default=1, help="multiplies keys and requests")
    options = parser.parse_args()
    programs = options.programs

    with ExitStack() as stack:
        targets = [
            ["-p", options.port, "--user", options.role, "-a", options.password],
            stack.enter_context(serve(programs / "kvrocks", {"rocksdb.write_options.sync": "yes"})),
            stack.enter_context(serve(programs / "valkey-server",
                                      {"save": "", "appendonly": "yes", "appendfsync": "always"})),
        ]
        subprocess.run([programs / "valkey-cli", *targets[0], "FLUSHALL"], check=True,
                       capture_output=True)
        print("| Command | Bytes | Pipeline | holo | Kvrocks | Valkey | / Kvrocks | / Valkey |")
        print("|---" * 8 + "|")
        for size, keys, depth, requests in SHAPES:
            shape = ["-d", size, "-r", int(keys * options.scale), "-P", depth,
                     "-n", int(requests * options.scale)]
            for name, command in COMMANDS.items():
                ours, kvrocks, valkey = (measure(programs, target, [*map(str, shape), *command])
                                         for target in targets)
                print(f"| {name} | {size} | {depth} | {ours:,.0f} | {kvrocks:,.0f} | {valkey:,.0f} "
                      f"| {ours / kvrocks:.2f} | {ours / valkey:.2f} |", flush=True)


if __name__ == "__main__":
    main()
