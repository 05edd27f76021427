"""The configuration file: several upstreams, and mistakes that are shown at their line."""

import subprocess

import pytest

from e2e.production.front import is_denied
from launcher.gateway import BINARY
from launcher.ports import HOST, free_port

VALID = """\
version: 1
admin: 127.0.0.1:0
upstreams:
  - upstream: mongodb://127.0.0.1:1
    mode: observe
    listen: 127.0.0.1:0
    advertise: localhost
  - mode: enforce
    upstream: cql://127.0.0.1:1
"""

# What is added to the file or replaced in it, the line that is blamed, and what is said.
MISTAKES = [
    ("    mapp: a.yaml", 10, "unknown key `mapp`; did you mean `map`?"),
    (("mode: enforce", "mode: enforced"), 8, "did you mean `enforce`?"),
    (("- mode: enforce\n   ", "-"), 8, "mode"),
    (("cql://", "cqll://"), 9, "did you mean `cql`?"),
    (("cql://", "cql://app:hunter2@"), 9, "holds a user or a password"),
    (("version: 1", "version: 2\nfuture: 1"), 1, "configurations of version 1"),
    ("    mode: observe", 10, "duplicate"),
    ("    listen: 0.0.0.0:1", 10, "needs --advertise"),
    ("    listen: 127.0.0.1:99999", 10, "is not an address to listen on"),
    ("    advertise: gateway:1", 10, "with no port"),
    ("    name: mongodb:0", 8, "two upstreams are `mongodb:0`"),
    ("    mongodb: { comment: true }", 10, "only a MongoDB upstream"),
    ("    upstream_tls: { cert: a.pem }", 10, "`cert` and `key` go together"),
    ("    upstream_tls: { verify: false }", 10, "unknown key `verify`"),
    ("    upstream_tls:", 10, "has no value"),
    ("    map:", 10, "has no value"),
    ("    tls:\n      cert: a\n      client_ca:\n      key: b", 12, "has no value"),
    ("limits: { message_timeout: 30 }", 10, "`30` is not"),
    ("limits: { connections: 0 }", 10, "`connections` must be above zero"),
    ((VALID, "# nothing\n"), 1, "the file is empty"),
]


def complaint(tmp_path, text):
    (tmp_path / "shapegate.yaml").write_text(text)
    command = [BINARY, "serve", "--config", "shapegate.yaml"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    return result.stderr


@pytest.mark.parametrize(("change", "line", "words"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_shown_at_its_line(tmp_path, change, line, words):
    said = complaint(
        tmp_path, VALID + change if isinstance(change, str) else VALID.replace(*change)
    )
    assert said.startswith(f"error: shapegate.yaml:{line}: ")
    assert words in said
    assert "hunter2" not in said


def test_a_file_that_is_no_certificate_is_named(tmp_path):
    said = complaint(tmp_path, VALID + "    tls: { cert: shapegate.yaml, key: shapegate.yaml }")
    assert "shapegate.yaml holds no certificate in PEM" in said


def test_each_upstream_has_its_own_mode_and_map(serve, database):
    front, port = serve(), free_port()
    watching = {"upstream": front.door["upstream"], "mode": "observe", "listen": port}
    front.config["upstreams"].append(watching | {"advertise": HOST})
    front.save_config()
    # As an editor on Windows would save it.
    file = front.gateway.config_file
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    front.gateway.restart()

    assert is_denied(front.driver().scan)
    with database.driver(port) as driver:
        assert not is_denied(driver.scan)
        assert driver.count(0) == 0
    assert front.metric("requests_total", pattern="count") == 0
