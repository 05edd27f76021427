"""The gateway and the real server must agree on statements that nobody wrote by hand."""

import os
import random
import re

from e2e.cql import wire
from e2e.cql.cases import CASES
from e2e.cql.wire import Connection

ROUNDS = int(os.environ.get("MUTATIONS", 3000))

# Every read of a range, by an index or not, is counted here before its reply is sent.
RANGE_READS = (
    "SELECT count FROM system_views.coordinator_scan_latency"
    " WHERE keyspace_name = 'blog' AND table_name IN ('users', 'posts', 'comments', 'UserEvents',"
    " 'userevents', 'page_views', 'keywords', 'blobs', 'docs')"
)

PIECES = [
    *("'", "''", '"', "$$", "$", "/*", "*/", "/**/", "--", "//", "\n", "\r", "\u2028", "\\", " "),
    *("(", ")", "[", "]", ",", ".", ";", ":", "?", "-", "1", "0x", "1e", "1d", "P1D", "-NaN"),
    *(" AND ", " IN ", " = ", " > ", "token(", " LIMIT 1", " ALLOW FILTERING", " JSON ", " AS "),
    *(" WHERE author = 'ann'", " AND author = 'ann'", " AND post_id = 1", " AND bucket = 0"),
]


def mutants(seed):
    chance = random.Random(seed)
    reads = [case["cql"] for case in CASES if "blog" in case["cql"] and is_read(case["cql"])]
    for _ in range(ROUNDS):
        parts = re.findall(r"\w+|\W", chance.choice(reads))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(parts) // 3, len(parts) + 1)
            donor = re.findall(r"\w+|\W", chance.choice(reads))
            match chance.randrange(5):
                case 0:
                    del parts[at : at + chance.randint(1, 8)]
                case 1:
                    parts[at:] = donor[chance.randrange(len(donor)) :]
                case 2:
                    opening, closing = chance.choice([("/*", "*/"), ("--", "\r"), ("(", ")")])
                    parts.insert(chance.randint(at, len(parts)), closing)
                    parts.insert(at, opening)
                case _:
                    parts.insert(at, chance.choice(PIECES))
        yield "".join(parts)


def is_read(text):
    return text.upper().startswith("SELECT")


def test_what_is_allowed_is_no_range_read_and_what_is_refused_is_not_honest(cassandra, raw, direct):
    def range_reads():
        return sum(row.count for row in direct.execute(RANGE_READS))

    texts = sorted(set(mutants(seed=3)))
    before = range_reads()
    verdicts = {text: raw.ask(raw.query(text)).verdict for text in texts}
    assert range_reads() == before
    assert sum(verdict == "allow" for verdict in verdicts.values()) > ROUNDS // 100

    with Connection(cassandra.nodes[0].host, cassandra.port) as server:
        server.log_in()
        scans = 0
        for text, verdict in verdicts.items():
            if verdict == "unreadable":
                assert server.ask(server.query(text)).opcode == wire.ERROR, text
            elif verdict == "scan" and server.ask(server.query(text)).opcode == wire.RESULT:
                scans += 1
                assert range_reads() >= before + scans, text
    assert scans > ROUNDS // 100
