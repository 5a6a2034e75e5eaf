"""An HTTP proxy on loopback that logs requests, and adds delay and faults.

It is steered through its own port:

    PUT /_proxy/rules    {"delay": SECONDS, "faults": [{"match": REGEX, "fault": NAME, "times": N}]}
    GET /_proxy/log      the requests since the log was last read

A fault strikes the next N requests, or all, whose "METHOD TARGET" it matches.
"""
import json
import re
import socket
import ssl
import threading
import time
from dataclasses import dataclass
from io import BufferedReader
from typing import Any, Optional

ERRORS = {
    "500": (500, "InternalError"),
    "502": (502, ""),
    "throttle": (503, "SlowDown"),
    "429": (429, "TooManyRequests"),
    "timeout": (400, "RequestTimeout"),
    "deny": (403, "AccessDenied"),
    "redirect": (301, "PermanentRedirect"),
    "error_in_200": (200, "InternalError"),
}
PIECE = 1 << 20


@dataclass
class Head:
    """The first line and the headers of a request or a reply."""
    raw: bytes
    words: list[str]
    headers: dict[str, str]

    @staticmethod
    def read(stream: BufferedReader) -> "Head":
        lines = []
        while (line := stream.readline()) != b"\r\n":
            if not line:
                raise ConnectionError("closed")
            lines.append(line)
        pairs = (line.decode("latin-1").partition(":") for line in lines[1:])
        return Head(b"".join(lines) + b"\r\n", lines[0].decode("latin-1").split(),
                    {name.lower(): value.strip() for name, _, value in pairs})

    def read_body(self, stream: BufferedReader) -> bytes:
        """The body as it was sent, in chunks or not."""
        if "transfer-encoding" not in self.headers:
            return stream.read(int(self.headers.get("content-length", 0)))
        pieces, size = [], -1
        while size != 0:
            line = stream.readline()
            size = int(line.split(b";")[0], 16)
            pieces += [line, stream.read(size + 2)]
        return b"".join(pieces)


def reply(status: int, body: str) -> bytes:
    return f"HTTP/1.1 {status} -\r\nContent-Length: {len(body.encode())}\r\n\r\n{body}".encode()


class Proxy:
    def __init__(self, upstream_port: int) -> None:
        self.upstream_port = upstream_port
        self.lock = threading.Lock()
        self.rules: dict[str, Any] = {}
        self.log: list[dict[str, Any]] = []

    def listen(self, tls: Optional[ssl.SSLContext] = None) -> int:
        """Serves on a new port, which it returns."""
        listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        threading.Thread(target=self.accept, args=(listener, tls), daemon=True).start()
        return int(listener.getsockname()[1])

    def accept(self, listener: socket.socket, tls: Optional[ssl.SSLContext]) -> None:
        while True:
            client, _ = listener.accept()
            threading.Thread(target=self.serve, args=(client, tls), daemon=True).start()

    def serve(self, client: socket.socket, tls: Optional[ssl.SSLContext]) -> None:
        try:
            with client, socket.create_connection(("127.0.0.1", self.upstream_port)) as upstream:
                for end in client, upstream:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with tls.wrap_socket(client, server_side=True) if tls else client as front:
                    connection = Connection(self, front, upstream)
                    while connection.exchange():
                        pass
        except OSError:
            pass  # clients hang up at will

    def steer(self, request: Head, body: bytes) -> str:
        with self.lock:
            if request.words[1] == "/_proxy/rules":
                self.rules = json.loads(body)
                return "{}"
            log, self.log = self.log, []
            return json.dumps(log)

    def admit(self, request: Head, port: int) -> str:
        """Logs and delays a request, and returns its fault, if any."""
        method, target = request.words[:2]
        with self.lock:
            fault = ""
            for rule in self.rules.get("faults", []):
                if rule.get("times", 1) > 0 and re.search(rule["match"], f"{method} {target}"):
                    fault = str(rule["fault"])
                    if "times" in rule:
                        rule["times"] -= 1
                    break
            self.log.append({"method": method, "target": target, "headers": request.headers,
                             "fault": fault, "connection": port})
            delay = self.rules.get("delay", 0)
        time.sleep(delay)
        return fault


class Connection:
    def __init__(self, proxy: Proxy, client: socket.socket, upstream: socket.socket) -> None:
        self.proxy = proxy
        self.client = client
        self.upstream = upstream
        self.requests = client.makefile("rb")
        self.replies = upstream.makefile("rb")

    def exchange(self) -> bool:
        """Serves one request, and returns whether the connection goes on."""
        request = Head.read(self.requests)
        if "expect" in request.headers:
            self.client.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = request.read_body(self.requests)
        if request.words[1].startswith("/_proxy/"):
            self.client.sendall(reply(200, self.proxy.steer(request, body)))
            return True
        fault = self.proxy.admit(request, self.client.getpeername()[1])
        if fault in ERRORS:
            status, code = ERRORS[fault]
            has_body = code and request.words[0] != "HEAD"
            self.client.sendall(reply(status, f"<Error><Code>{code}</Code></Error>" if has_body
                                      else ""))
            return True
        if fault == "hang":
            self.requests.read()
        if fault in ("hang", "drop"):
            return False
        self.upstream.sendall(request.raw + body)
        return self.pass_reply(request, fault)

    def pass_reply(self, request: Head, fault: str) -> bool:
        while (head := Head.read(self.replies)).words[1] == "100":
            pass
        left = 0 if request.words[0] == "HEAD" else int(head.headers.get("content-length", 0))
        if fault == "" and left > PIECE:
            self.client.sendall(head.raw)
            while left > 0 and (piece := self.replies.read(min(left, PIECE))):
                self.client.sendall(piece)
                left -= len(piece)
            return left == 0
        whole = head.raw + (b"" if request.words[0] == "HEAD" else head.read_body(self.replies))
        if fault == "":
            self.client.sendall(whole)
        elif fault in ("cut", "stall"):
            self.client.sendall(whole[:(len(head.raw) + len(whole)) // 2 - 1])
        elif fault != "lose_reply":
            raise ValueError(f"unknown fault {fault}")
        if fault == "stall":
            self.requests.read()
        return fault == "" and head.headers.get("connection") != "close"
