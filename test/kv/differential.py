"""Sends the same random commands to holo and to Valkey, and compares the replies.

Arguments: holo's port, Valkey's port, a role, a seed, and a number of rounds.
"""

import random
import sys
from typing import Any

from wire import Client, Marked

# In a template a capital stands for itself, and a word in brackets may be left out.
TEMPLATES = """
SET s v [setting] [setting] [lifetime]; SET k v; SETNX s v; GET s; GETSET s v; GETDEL s; MGET k k s
GETEX s [renewal]; MSET s v s v; MSETNX s v k v; SETEX s seconds v; PSETEX s millis v; APPEND s v
STRLEN s; GETRANGE s i i; SETRANGE s i v; INCR s; DECR s; INCRBY s n; DECRBY s n; INCRBYFLOAT s f
SETBIT s i bit; GETBIT s i; LCS s s [lcs] [lcs]; DEL k [k]; UNLINK k; EXISTS k k; TYPE k; TOUCH k
RENAME k k; RENAMENX k k; COPY k k [copying]; MOVE k bit; SELECT bit; KEYS glob; DBSIZE
EXPIREAT k seconds_at [condition] [condition]; PEXPIREAT k millis_at [condition]; EXPIRE k seconds
PERSIST k; TTL k; HSET h m v [pair]; HMSET h m v; HSETNX h m v; HGET h m; HMGET h m m; HDEL h m [m]
HLEN h; HEXISTS h m; HSTRLEN h m; HGETALL h; HKEYS h; HVALS h; HINCRBY h m n; HINCRBYFLOAT h m f
SADD e m [m]; SREM e m [m]; SCARD e; SISMEMBER e m; SMISMEMBER e m m; SMEMBERS e; SMOVE e e m
SINTER e e; SUNION e e [e]; SDIFF e e; SINTERSTORE k e e; SUNIONSTORE e e e; SDIFFSTORE e e e
SINTERCARD 2 e e [limit]; ZADD z [adding] [adding] f m [scored]; ZADD z f m scored; ZINCRBY z f m
ZSCORE z m; ZMSCORE z m m; ZCARD z; ZREM z m; ZRANK z m [WITHSCORE]; ZREVRANK z m; ZCOUNT z b b
ZRANGE z i i [REV] [WITHSCORES]; ZRANGE z b b BYSCORE [REV] [window] [WITHSCORES]; ZREVRANGE z i i
ZRANGEBYSCORE z b b [window]; ZREVRANGEBYSCORE z b b [WITHSCORES]; ZRANGESTORE z z i i [REV]
ZREMRANGEBYRANK z i i; ZREMRANGEBYSCORE z b b; ZPOPMIN z [i]; ZPOPMAX z [i]; ZDIFF 2 z z WITHSCORES
ZUNION 2 z z [weights] [aggregate] WITHSCORES; ZINTER 2 z e [weights] [aggregate] WITHSCORES
ZUNIONSTORE z 2 z e [weights]; ZINTERSTORE k 2 z z; ZDIFFSTORE z 1 z; ZINTERCARD 2 z z [limit]
ZADD lex 0 m 0 m; ZRANGEBYLEX lex l l [window]; ZREVRANGEBYLEX lex l l; ZLEXCOUNT lex l l
ZREMRANGEBYLEX lex l l; NOSUCH v v; GET; HSET h m; PING [v]; ECHO v
"""

MEMBERS = [b"a", b"b", b"c", b"", b"\0\xff", b"1", b"m7", b"m299", b"w" * 3000]
CHOICES: dict[str, list[Any]] = {
    "v": ["", "1", "-7", "9223372036854775807", "1.5", " 1", "text", b"\r\n\0", "xy" * 600],
    "m": MEMBERS,
    "n": [1, -3, 2**63 - 1, -(2**63), "x", "01"],
    "i": [0, 0, 1, 2, 5, -1, -1, -2, -7, 280, -400, "x"],
    "f": [0, 1, 1, 2, -1.5, 0.1, 1e-7, 123456.789e3, "1e20", "inf", "-inf", "nan", "x"],
    "b": ["-inf", "+inf", "-inf", "+inf", 0, 1, "(1", "(0", 2, 290, "(inf", "x"],
    "l": ["-", "+", "[a", "(a", "[c", "(c", "[", "(", "[m2", "a"],
    "bit": [0, 0, 1],
    "glob": ["*", "s*", "?1", "[eh]*", "[^s]?", "[a-i][0-1]", "\\s1", "*1*"],
    "seconds": [100000, 0, -1, 2**62, "x"],
    "millis": [100000000, 0, 2**63 - 1],
    "seconds_at": [1, 2**32, 2**32 + 1, 2**62],
    "millis_at": [1, 2**42, 2**42 + 499],
}
PHRASES = {
    "setting": ["NX", "XX", "GET", "KEEPTTL"],
    "lifetime": ["EX seconds", "PXAT millis_at", "EXAT seconds_at", "PERSIST"],
    # Redis 7 looks at the key before a bad time, and Valkey after.
    "renewal": ["EX 100000", "PXAT millis_at", "EXAT 1", "PERSIST", "KEEPTTL"],
    "lcs": ["LEN", "IDX", "IDX WITHMATCHLEN", "MINMATCHLEN 2"],
    "copying": ["REPLACE", "DB bit", "DB 99"],
    "condition": ["NX", "XX", "GT", "LT"],
    "adding": ["NX", "XX", "GT", "LT", "CH", "INCR"],
    "pair": ["m v"],
    "scored": ["f m"],
    "limit": ["LIMIT i"],
    "window": ["LIMIT bit i", "LIMIT 5 i"],
    "weights": ["WEIGHTS 2 -1", "WEIGHTS 0 1", "WEIGHTS 1 x"],
    "aggregate": ["AGGREGATE MIN", "AGGREGATE MAX"],
}
KINDS = "shez"
UNORDERED = {"KEYS", "HKEYS", "HVALS", "SMEMBERS", "SINTER", "SUNION", "SDIFF"}


def expand(template: str, dice: random.Random) -> list[Any]:
    words: list[Any] = []
    for word in template.split():
        if word.startswith("["):
            words += expand(word[1:-1], dice) if dice.random() < 0.5 else []
        elif word in PHRASES:
            words += expand(dice.choice(PHRASES[word]), dice)
        elif word in CHOICES:
            words.append(dice.choice(CHOICES[word]))
        elif word in ("k", *KINDS):
            kind = dice.choice(KINDS) if word == "k" or dice.random() < 0.05 else word
            words.append(f"{kind}{dice.randrange(3)}")
        else:
            words.append(word)
    return words


def make_round(dice: random.Random) -> list[list[Any]]:
    """Some collections start too large for one row."""
    many = [f"m{i}" for i in range(dice.choice([254, 300]))]
    commands: list[list[Any]] = [
        ["DEL", "h0", "e0", "z0", "lex"],
        ["HSET", "h0", *(word for name in many for word in (name, 1))],
        ["SADD", "e0", *many],
        ["ZADD", "z0", *(word for i, name in enumerate(many) for word in (i // 2, name))],
        ["ZADD", "lex", *(word for name in many for word in (0, name))],
    ]
    templates = TEMPLATES.strip().replace("\n", ";").split(";")
    for _ in range(250):
        group = [expand(dice.choice(templates), dice) for _ in range(dice.choice([1, 1, 1, 3]))]
        commands += [["MULTI"], *group, ["EXEC"]] if len(group) > 1 else group
    return commands


def normalize(name: str, reply: Any) -> Any:
    if isinstance(reply, Marked) and reply.marker in "~%":
        return reply.marker, normalize(name, reply.value)
    if isinstance(reply, list) and name == "HGETALL":
        return sorted(zip(reply[::2], reply[1::2]))
    if isinstance(reply, list) and name in UNORDERED:
        return sorted(reply)
    if isinstance(reply, int) and name == "TTL" and reply > 0:
        return "some"
    # Whether Valkey keeps the sign of a zero depends on how it has encoded the set.
    if name.startswith("Z") and reply in (b"-0", Marked(",", "-0")):
        return b"0" if reply == b"-0" else Marked(",", "0")
    if name.startswith("Z") and isinstance(reply, list):
        return [normalize(name, item) for item in reply]
    return reply


def compare(commands: list[list[Any]], ours: list[Any], theirs: list[Any]) -> int:
    faults = 0
    for i, (command, our, their) in enumerate(zip(commands, ours, theirs)):
        if command == ["EXEC"] and isinstance(our, list) and isinstance(their, list):
            faults += compare(commands[i - len(their):i], our, their) + (len(our) != len(their))
        elif normalize(command[0], our) != normalize(command[0], their):
            print(f"{command!r:.150}\n  holo:   {our!r:.150}\n  Valkey: {their!r:.150}")
            faults += 1
        if faults > 3:
            break
    return faults


def main() -> None:
    holo, valkey = Client(int(sys.argv[1]), sys.argv[3]), Client(int(sys.argv[2]))
    dice = random.Random(int(sys.argv[4]))
    for client in holo, valkey:
        client("FLUSHALL")
    for number in range(int(sys.argv[5])):
        commands = make_round(dice)
        for client in holo, valkey:
            client("HELLO", 2 + number % 2)
        step = dice.choice([7, 1000])
        ours = [reply for i in range(0, len(commands), step)
                for reply in holo.pipeline(commands[i:i + step])]
        if compare(commands, ours, valkey.pipeline(commands)) > 0:
            sys.exit(f"round {number} differs")


main()
