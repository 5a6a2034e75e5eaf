"""The Redis port's promises. The argument is its port, and psql must reach the same server."""

import concurrent.futures
import socket
import ssl
import subprocess
import sys
import time
import unittest
from typing import Any, Callable

from wire import OK, Client, Marked, encode

PORT = int(sys.argv.pop(1))
PSQL = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "postgres"]


def sql(text: str) -> str:
    return subprocess.run(PSQL, input=text, text=True, check=True,
                          stdout=subprocess.PIPE).stdout.strip()


def await_true(condition: Callable[[], bool]) -> None:
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.05)
    raise TimeoutError


def code(reply: Any) -> Any:
    """An error's first word; any other reply as it is."""
    is_error = isinstance(reply, Marked) and reply.marker == "-"
    return reply.value.split()[0] if is_error else reply


class Behaviour(unittest.TestCase):
    def setUp(self) -> None:
        self.app = Client(PORT, "app")
        self.app("FLUSHALL")

    def expect(self, client: Client, *steps: tuple[str, Any]) -> None:
        """All in one pipeline, and so in one batch."""
        replies = client.pipeline(command.split() for command, _ in steps)
        self.assertEqual([(step[0], code(reply)) for step, reply in zip(steps, replies)],
                         list(steps))

    def test_login(self) -> None:
        sql("""CREATE ROLE barred PASSWORD 'secret'; CREATE ROLE bare LOGIN;
               CREATE ROLE lapsed LOGIN PASSWORD 'secret' VALID UNTIL '2001-01-01';
               CREATE ROLE nobody LOGIN PASSWORD 'secret'""")
        self.expect(Client(PORT), ("PING", "NOAUTH"), ("GET a", "NOAUTH"), ("HELLO 3", "NOAUTH"),
                    *((f"AUTH {who} secret", "WRONGPASS") for who in ("barred", "bare", "lapsed")),
                    ("AUTH app wrong", "WRONGPASS"), ("MULTI", "NOAUTH"), ("AUTH app secret", OK),
                    ("SET a 1", OK), ("AUTH nobody secret", OK), ("GET a", "NOPERM"),
                    ("SET a 2", "NOPERM"), ("KEYS *", "NOPERM"), ("FLUSHALL", "NOPERM"))
        sql("GRANT SELECT ON holo.kv TO nobody")
        self.expect(Client(PORT, "nobody"), ("GET a", b"1"), ("DEL a", "NOPERM"), ("GET a", b"1"))
        sql("ALTER ROLE nobody PASSWORD 'new'")
        self.expect(Client(PORT), ("AUTH nobody secret", "WRONGPASS"))

    def test_policies(self) -> None:
        sql("""CREATE ROLE ann LOGIN PASSWORD 'secret'; GRANT ALL ON holo.kv TO ann;
               CREATE POLICY own ON holo.kv TO ann USING (key LIKE (session_user || ':%')::bytea);
               CREATE POLICY shown ON holo.kv FOR SELECT TO ann USING (key = 'shown')""")
        self.app("MSET", "hidden", 1, "shown", 2)
        queued = Marked("+", "QUEUED")
        self.expect(Client(PORT, "ann"), ("SET ann:1 a", OK), ("SET hidden b", "NOPERM"),
                    ("GET hidden", None), ("DEL shown", "NOPERM"), ("INCR ann:2", 1),
                    ("DBSIZE", 3), ("FLUSHDB", OK), ("MSET ann:3 a other b", "NOPERM"),
                    ("KEYS *", [b"shown"]), ("MULTI", OK), ("INCR ann:4", queued), ("EXEC", [1]))
        self.assertEqual(self.app("MGET", "hidden", "shown"), [b"1", b"2"])

    def test_sql_sees_keys(self) -> None:
        self.app.pipeline([("SET", "s", "v", "EXAT", 2**32), ("HSET", "h", "f", 1),
                           ("ZADD", "z", 1.5, "m"), ("SADD", "large", *range(300))])
        self.assertEqual(sql("""SET bytea_output = escape; SET timezone = UTC;
                                SELECT * FROM holo.kv_entries WHERE key <> 'large' ORDER BY 2;
                                SELECT count(field) FROM holo.kv_entries WHERE key = 'large';
                                INSERT INTO holo.kv (key, value) VALUES ('new', 'row');
                                DELETE FROM holo.kv WHERE key = 'h'""").split("\n"),
                         ["0|h|hash|f|1|", "0|s|string||v|2106-02-07 06:28:16+00",
                          "0|z|zset|m|1.5|", "300"])
        self.expect(self.app, ("GET new", b"row"), ("EXISTS h", 0))

    def test_flushed_and_large(self) -> None:
        key, value = bytes(range(256)) * 100, b"compressible" * 200000
        self.app.pipeline([("SET", key, value), ("ZADD", "z", *(i // 2 for i in range(2000)))]
                          + [("SET", i, i) for i in range(500)])
        self.app("WATCH", 7)
        sql("SELECT holo.compact('holo.kv')")
        self.assertLess(int(sql("SELECT pg_table_size('holo.kv')")), len(value))
        self.assertEqual(self.app.pipeline([("MULTI",), ("INCR", 7), ("EXEC",)])[2], [8])
        self.assertTrue(self.app("GET", key) == value)
        self.expect(self.app, ("ZINCRBY z 1000 5", b"1005"), ("ZRANGE z -1 -1", [b"5"]))
        for command, expected in (["SCAN"], 502), (["ZSCAN", "z"], 2000):
            cursor, found = b"0", []
            while cursor != b"0" or not found:
                cursor, page = self.app(*command, cursor, "COUNT", 37)
                found += page
            self.assertEqual(len(found), expected)
        self.assertEqual(len(set(self.app("ZRANDMEMBER", "z", 40))), 40)

    def test_expiry(self) -> None:
        self.app.pipeline([("SADD", "large", *range(300)), ("PEXPIRE", "large", 1),
                           ("SET", "a", "text", "PX", 1), ("SET", "b", "text", "PX", 1)])
        await_true(lambda: self.app("EXISTS", "large", "a", "b") == 0)
        self.expect(self.app, ("TYPE a", Marked("+", "none")), ("KEYS *", []), ("INCRBY a 3", 3),
                    ("TTL a", -1))
        await_true(lambda: sql("SELECT count(*) FROM holo.kv") == "1")

    def test_watch(self) -> None:
        other = Client(PORT, "app")
        for changes, spoils in ((["SET w 1", "DEL w"], True), (["SET w 1"], True),
                                (["SET w 1"], True), (["SET x 1", "GET w"], False)):
            self.app("WATCH", "w")
            other.pipeline(change.split() for change in changes)
            self.expect(self.app, ("MULTI", OK), ("EXEC", Marked("*", "-1") if spoils else []))

    def test_atomicity(self) -> None:
        def work(number: int) -> None:
            client = Client(PORT, "app")
            for i in range(40):
                replies = client.pipeline([("MGET", "a", "b"), ("INCR", "n"),
                                           ("MSET", "a", (number, i), "b", (number, i)),
                                           ("SADD", "s", *((number, i, j) for j in range(3))),
                                           ("MGET", "b", "a")])
                self.assertEqual([len(set(replies[0])), len(set(replies[4]))], [1, 1])

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
        self.expect(self.app, ("GET n", b"320"), ("SCARD s", 960))
        self.assertEqual(len(self.app("SMEMBERS", "s")), 960)

    def test_exposed(self) -> None:
        sql("""CREATE TABLE users (id bigint PRIMARY KEY, name varchar(5) NOT NULL, age int,
                   boss bigint REFERENCES users DEFERRABLE INITIALLY DEFERRED);
               CREATE TABLE visits (day date, page text, n int, PRIMARY KEY (day, page)) USING holo;
               INSERT INTO users VALUES (1, 'Ann', NULL), (99, 'Eve', 9);
               CREATE ROLE web LOGIN PASSWORD 'secret'; GRANT ALL ON users, visits, holo.kv TO web;
               GRANT SELECT ON visits TO app; ALTER TABLE users ENABLE ROW LEVEL SECURITY;
               CREATE POLICY low ON users USING (id < 10);
               SELECT holo.kv_expose('users', 'user:'), holo.kv_expose('visits', 'visit:')""")
        self.app = Client(PORT, "web")
        self.expect(self.app, ("HGETALL user:1", [b"id", b"1", b"name", b"Ann"]),
                    ("HSET user:1 age 30 name Anna", 1), ("HSET user:2 age 1", "ERR"),
                    ("HSET user:2 name Bob", 1), ("HSET user:2 name Robert", "ERR"),
                    ("HSET user:2 boss 7", "ERR"), ("HINCRBY user:1 age 1", 31),
                    ("HGET user:1 nope", "ERR"), ("HSET user:1 id 3", "ERR"), ("EXISTS user:x", 0),
                    ("HGETALL user:99", []), ("HSET user:99 name x", "NOPERM"), ("DEL user:99", 0),
                    ("SET user:1 x", "WRONGTYPE"), ("HDEL user:1 age", 1), ("TTL user:1", -1),
                    ("HINCRBY visit:2001-02-03:a:b n 2", 2), ("EXISTS visit:never:a", 0))
        replies = self.app.pipeline([["MULTI"], ["INCR", "n"], ["HDEL", "user:1", "name"],
                                     ["DEL", "user:2"], ["INCR", "n"], ["EXEC"]])
        self.assertEqual([code(reply) for reply in replies[-1]], [1, "ERR", 1, 2])
        self.assertEqual(sql("SELECT * FROM users ORDER BY 1; TABLE visits"),
                         "1|Anna||\n99|Eve|9|\n2001-02-03|a:b|2")
        sql("SELECT holo.kv_unexpose('user:')")
        self.expect(self.app, ("SET user:1 x", OK))

    def test_lock_holds_up_one_client(self) -> None:
        self.app("SET", "n", 1)
        with subprocess.Popen(PSQL, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as psql:
            assert psql.stdin and psql.stdout
            psql.stdin.write(b"BEGIN; UPDATE holo.kv SET value = '10' RETURNING 1;\n")
            psql.stdin.flush()
            psql.stdout.readline()
            self.app.socket.sendall(encode("INCR", "m") + encode("INCR", "n"))
            self.assertEqual(self.app.read(), 1)
            for i in range(8):
                self.expect(Client(PORT, "app"), ("INCR m", i + 2), ("GET n", b"1"))
            psql.communicate(b"COMMIT;\n")
        self.assertEqual(self.app.read(), 11)

    def test_bad_input(self) -> None:
        for role, request in ((None, b"*11\r\n"), (None, b"*1\r\n$20000\r\n"), ("app", b"*x\r\n"),
                              ("app", b"*1\r\n$999999999\r\n"), ("app", b"*1\r\n:1\r\n"),
                              ("app", b'GET "a\r\n'), ("app", b"a" * 65536)):
            client = Client(PORT, role)
            client.socket.sendall(request)
            self.assertRegex(client.read().value, "^ERR Protocol error")
            self.assertRaises(ConnectionError, client.read)

    def test_greedy_command(self) -> None:
        self.app("HSET", "a", "field", "x" * 30000)
        self.assertRegex(self.app("MGET", *["a"] * 50000).value, "^ERR .* more than 1024 MB")

    def test_slow_reader(self) -> None:
        self.app("SET", "a", "x" * 100000)
        self.app.socket.sendall(encode("GET", "a") * 300 + b"ECHO 'in line'\n*2\r\n$3")
        self.app.socket.shutdown(socket.SHUT_WR)
        self.expect(Client(PORT, "app"), ("STRLEN a", 100000))
        self.assertEqual({len(self.app.read()) for _ in range(300)}, {100000})
        self.assertEqual(self.app.read(), b"in line")
        self.assertRaises(ConnectionError, self.app.read)

    def test_rate_limit(self) -> None:
        sql("""CREATE ROLE slow LOGIN PASSWORD 'secret';
               ALTER ROLE slow SET holo.kv_rate_limit = 100""")
        client, started = Client(PORT, "slow"), time.monotonic()
        client.pipeline([["PING"]] * 50)
        self.assertGreater(time.monotonic() - started, 0.35)

    def test_reports(self) -> None:
        query = "SELECT sum(hits) - sum(misses) FROM holo.kv_stats"
        before = int(sql(query))
        self.app.pipeline([("SET", "a", 1), ("MGET", "a", "a", "a", "b")])
        self.assertEqual(int(sql(query)), before + 2)
        self.assertRegex(self.app("INFO", "all"), b"(?s)keyspace_hits:[1-9].*db0:keys=1,")

    @unittest.skipUnless(sql("SHOW ssl") == "on", "PostgreSQL was built without TLS")
    def test_tls(self) -> None:
        client = Client(PORT)
        context = ssl.create_default_context(cafile=sql("SHOW ssl_cert_file"))
        client.attach(context.wrap_socket(client.socket, server_hostname="localhost"))
        value = b"x" * 3000000
        self.assertTrue(client.pipeline([("AUTH", "app", "secret"), ("SET", "a", value),
                                         ("GET", "a")]) == [OK, OK, value])


unittest.main(warnings="ignore")
