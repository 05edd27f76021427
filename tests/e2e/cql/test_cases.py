"""Every case of the case file gets its verdict, however it is sent."""

import pytest

from e2e.cql.cases import CASES, build_blog
from e2e.cql.wire import DIALECTS, UNAUTHORIZED

EXPECTED = {case["name"]: case["expect"] for case in CASES}


@pytest.mark.parametrize("prepared", [False, True], ids=["plain", "prepared"])
@pytest.mark.parametrize("dialect", DIALECTS, ids=str)
def test_each_case_gets_its_verdict(gateway, dial, direct, dialect, prepared):
    raw = dial(gateway, *dialect).log_in()

    def reply(text):
        return raw.ask(raw.execute(raw.prepare(text)) if prepared else raw.query(text))

    replies = {case["name"]: reply(case["cql"]) for case in CASES}
    assert {name: reply.verdict for name, reply in replies.items()} == EXPECTED
    assert {reply.code for reply in replies.values()} == {None, UNAUTHORIZED}
    assert direct.execute("SELECT v FROM blog.scratch WHERE id = 1").one().v == "expendable"


def test_observing_forwards_every_case_and_counts_what_would_be_denied(serve, dial, direct):
    gateway = serve(mode="observe")
    raw = dial(gateway).log_in()
    try:
        assert {raw.ask(raw.query(case["cql"])).verdict for case in CASES} == {"allow"}
    finally:
        build_blog(direct)
    metrics = gateway.metrics()
    assert metrics.requests(verdict="would_deny") == sum(it != "allow" for it in EXPECTED.values())
    assert metrics.requests(verdict="denied") == 0
    assert metrics.violations(rule="unverified") == 0


def test_a_denial_says_what_is_wrong_and_holds_no_value(raw):
    message = raw.ask(raw.query("SELECT * FROM blog.posts WHERE category = 'private'")).body
    assert b"SELECT on blog.posts asks the index of every node" in message
    assert b"partition key (author)" in message
    assert b"private" not in message
