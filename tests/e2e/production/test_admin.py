"""Who may read the admin pages."""

import http.client
from base64 import b64encode
from contextlib import closing

from launcher.ports import HOST

TOKEN = "only-for-tests"
GUARDED = ["/", "/api/shapes"]


def start(gateway, **settings):
    door = {"upstream": f"dynamodb+http://{HOST}:1", "mode": "observe", "listen": gateway.address}
    return gateway.serve_config(
        {"version": 1, "admin": gateway.admin, "upstreams": [door], **settings}
    )


def status(gateway, path, method="GET", **headers):
    with closing(http.client.HTTPConnection(gateway.admin, timeout=60)) as connection:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status


def test_on_loopback_only_loopback_names_are_answered(new_gateway):
    gateway = start(new_gateway())
    for host in ["localhost:1", "LOCALHOST", "[::1]:9464", HOST]:
        assert status(gateway, "/api/shapes", host=host) == 200
    for host in ["rebound.example", "localhost.rebound.example", f"{HOST}.example", "é"]:
        assert {status(gateway, path, host=host) for path in [*GUARDED, "/metrics"]} == {403}
    assert status(gateway, "/api/shapes", "POST") == 405


def test_a_token_guards_the_pages_but_not_health_or_metrics(new_gateway):
    gateway = new_gateway()
    (gateway.folder / "token").write_text(f"\ufeff{TOKEN}\r\n")
    start(gateway, admin_token_file="token")
    basic = b64encode(f"anyone:{TOKEN}".encode()).decode()
    for right in [f"Bearer {TOKEN}", f"Basic {basic}"]:
        assert status(gateway, "/api/shapes", authorization=right) == 200
    for wrong in ["", "Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", TOKEN, "Basic !"]:
        assert {status(gateway, path, authorization=wrong) for path in GUARDED} == {401}
    assert {status(gateway, path) for path in ["/healthz", "/readyz", "/metrics"]} == {200}
    assert TOKEN not in gateway.process.stderr()
