"""TLS on both sides: verified always, mutual if asked, and renewed without a restart."""

import shutil

import pytest

from e2e.production.certificates import DAY, Authority, Trust
from e2e.production.databases.base import BLOBS
from e2e.production.front import is_denied
from e2e.production.writers import KEYS


@pytest.fixture
def stranger(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def upstream_tls(authority):
    return {"ca": str(authority.file), **authority.issue().settings}


def is_served(front, trust=None):
    try:
        front.wire(trust)
    except OSError, AssertionError:
        return False
    return True


def test_a_driver_works_through_mutual_tls_on_both_sides(serve, database, authority, upstream_tls):
    tls = {"client_ca": str(authority.file), **authority.issue().settings}
    front = serve(via=database.tls_address, tls=tls, upstream_tls=upstream_tls)
    trust = Trust(authority, authority.issue())
    driver, key = front.driver(trust), next(KEYS)
    driver.add_one(key)
    assert is_denied(driver.scan)
    assert driver.count(key) == 1
    assert driver.pages() == list(range(BLOBS))
    wire = front.wire(trust)
    assert wire.ask(wire.large_read())


def test_a_client_needs_tls_and_a_good_certificate(serve, authority, stranger):
    front = serve(tls={"client_ca": str(authority.file), **authority.issue().settings})
    assert not is_served(front)
    for identity in [None, stranger.issue(), authority.issue(lasts=-DAY)]:
        assert not is_served(front, Trust(authority, identity))
    assert is_served(front, Trust(authority, authority.issue()))
    assert "a client's handshake failed" in front.log()


def test_the_database_is_always_verified(serve, database, upstream_tls, stranger):
    flawed = {
        "UnknownIssuer": upstream_tls | {"ca": str(stranger.file)},
        "not valid for name": upstream_tls | {"server_name": "other.example"},
    }
    for complaint, settings in flawed.items():
        front = serve(via=database.tls_address, upstream_tls=settings)
        assert not is_served(front)
        assert complaint in front.log()


def test_tls_in_the_url_trusts_only_the_systems_roots(
    serve, database, authority, monkeypatch, stranger
):
    monkeypatch.setenv("SSL_CERT_FILE", str(stranger.file))
    front = serve(via=f"{database.tls_address}/?tls=true")
    assert not is_served(front)
    assert "UnknownIssuer" in front.log()


def test_the_gateways_own_certificate_reloads_towards_the_database(serve, database, upstream_tls):
    front = serve(via=database.tls_address, upstream_tls={"ca": upstream_tls["ca"]})
    assert not is_served(front)
    front.door["upstream_tls"] = upstream_tls
    assert front.await_reload(front.save_config)
    assert is_served(front)


def test_a_renewed_certificate_is_taken_only_with_its_key(serve, authority, stranger):
    live, renewed = authority.issue(), stranger.issue()
    front = serve(tls=live.settings)
    earlier = front.wire(Trust(authority))

    assert not front.await_reload(lambda: shutil.copy(renewed.cert, live.cert))
    assert "is not the key of" in front.log()
    assert is_served(front, Trust(authority))

    # As an editor on Windows would save it.
    saved = b"\xef\xbb\xbf" + renewed.key.read_bytes().replace(b"\n", b"\r\n")
    assert front.await_reload(lambda: live.key.write_bytes(saved))
    assert is_served(front, Trust(stranger))
    assert not is_served(front, Trust(authority))
    assert earlier.ask(earlier.read())
