"""Debian's python3-redis works unmodified. The argument is the port."""

import sys

import redis

client = redis.Redis(host="127.0.0.1", port=int(sys.argv[1]), username="app", password="secret",
                     db=3, client_name="library", decode_responses=True)
assert client.flushdb() and client.ping() and client.client_getname() == "library"
assert client.info()["redis_mode"] == "standalone" and client.config_get("databases")
assert client.command()["get"]["arity"] == 2
assert client.set("a", "b", ex=1000) and client.ttl("a") > 0
assert client.hset("h", mapping={"f": 1}) == 1 and client.hgetall("h") == {"f": "1"}
assert client.zadd("z", {"m": 0.5}) and client.zrange("z", 0, -1, withscores=True) == [("m", 0.5)]
assert client.pipeline().incr("n").incr("n").execute() == [1, 2]
assert client.transaction(lambda pipeline: (pipeline.multi(), pipeline.decr("n")), "n") == [1]
assert sorted(client.scan_iter(count=1)) == ["a", "h", "n", "z"]
