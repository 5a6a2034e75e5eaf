"""A bare RESP client, which keeps replies as the server sent them."""

import socket
from typing import Any, Iterable, NamedTuple, Optional


class Marked(NamedTuple):
    """A reply that is not a bulk string, an integer or an array, with its first byte."""

    marker: str
    value: Any


OK = Marked("+", "OK")


def encode(*arguments: Any) -> bytes:
    parts = [a if isinstance(a, bytes) else str(a).encode() for a in arguments]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%s\r\n" % (len(p), p) for p in parts)


class Client:
    def __init__(self, port: int, role: Optional[str] = None) -> None:
        self.attach(socket.create_connection(("127.0.0.1", port), timeout=180))
        if role is not None:
            assert self("AUTH", role, "secret") == OK

    def attach(self, connection: socket.socket) -> None:
        self.socket = connection
        self.input = connection.makefile("rb")

    def __call__(self, *arguments: Any) -> Any:
        return self.pipeline([arguments])[0]

    def pipeline(self, commands: Iterable[Iterable[Any]]) -> list[Any]:
        requests = [encode(*command) for command in commands]
        self.socket.sendall(b"".join(requests))
        return [self.read() for _ in requests]

    def read(self) -> Any:
        line = self.input.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError("the server closed the connection")
        marker, text = chr(line[0]), line[1:-2].decode("latin-1")
        if marker == ":":
            return int(text)
        if marker == "_" or (marker, text) == ("$", "-1"):
            return None
        if marker in "$=":
            return self.input.read(int(text) + 2)[:-2]
        if marker not in "*~%" or text == "-1":
            return Marked(marker, text)
        items = [self.read() for _ in range(int(text) * (2 if marker == "%" else 1))]
        return items if marker == "*" else Marked(marker, items)
