"""The status page, in headless Chromium.

With `SCREENSHOTS=docs`, the first test also takes the picture that the README shows.
"""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from e2e.watch.scene import MARKER
from launcher.browser import chromium
from launcher.waiting import wait_until

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>\"'{{7*7}}"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a gateway's page. A script error, a dialog or a request elsewhere fails the test."""
    troubles = []

    def visit(gateway, login="", **options):
        page = browser.new_page(viewport={"width": 1280, "height": 800}, **options)
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Policy" in line.text and troubles.append(line.text))
        page.on("request", lambda sent: gateway.admin in sent.url or troubles.append(sent.url))
        page.goto(f"http://{login}{gateway.admin}/")
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not troubles


def row(page, label):
    return page.locator("#patterns details").filter(has=page.get_by_text(label, exact=True))


def test_it_says_what_would_be_denied_and_what_is_going_wrong(scene, visit):
    scene.raise_alarms()
    page = visit(scene.gateway)

    denials = page.locator("#denials article")
    scan = denials.filter(has_text="track-parcel")
    expect(scan).to_contain_text("filters on tracking, which no index serves")
    expect(scan.locator("pre")).to_contain_text("createIndex")
    injection = denials.filter(has_text="operator-injection")
    expect(injection).to_contain_text("passwordHash")
    expect(injection.locator("pre")).to_have_count(0)

    expect(page.locator("#alarms")).to_contain_text("recent-orders: rows per request are 30")
    expect(page.locator("#alarms")).to_contain_text(re.compile(r"product-page: key \w{16} takes"))
    expect(row(page, "login").locator(".chart .budget")).to_have_count(1)
    assert row(page, "login").locator(".chart rect").count() > 0
    expect(row(page, "save-cart").locator("summary")).to_contain_text("$")
    assert MARKER not in page.content()

    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / "status-page.png", full_page=True)


def test_it_is_live_and_sorts_and_keeps_what_was_opened(scene, visit):
    scene.visit()
    page = visit(scene.gateway)
    page.get_by_role("link", name="Cost").click()
    expect(page.locator("#patterns details").first).to_contain_text("save-cart")
    row(page, "load-cart").locator("summary").click()

    rising = page.locator("#denials article", has_text="track-parcel").locator("[data-more]")
    wait_until(lambda: scene.visit() or rising.count(), "a refresh")
    expect(row(page, "load-cart").get_by_text("Capacity units each")).to_be_visible()


def test_it_follows_the_readers_colours_and_fits_a_phone(scene, visit):
    scene.visit()
    page = visit(scene.gateway)
    brightness = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    assert page.evaluate(brightness) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(brightness) < 50
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_markup_in_names_stays_text_and_its_yaml_maps_the_query(mongod, new_gateway, visit):
    patterns = "version: 1\npatterns:\n  other: { mongodb: { insert: other.rows } }\n"
    gateway = new_gateway().serve(mongod.upstream, mode="observe", access_map=patterns)
    with mongod.client(gateway.address) as client:
        client.odd[MARKUP].create_index("<b>")
        client.odd[MARKUP].find_one({"<b>": 1})
        page = visit(gateway, permissions=["clipboard-read", "clipboard-write"])

        expect(page.locator("#denials")).to_contain_text("find on odd.<script>alert(1)</script>")
        expect(page.locator("main script, main img")).to_have_count(0)
        assert "49" not in page.locator("#denials pre").inner_text()
        page.locator("#denials").get_by_role("button", name="Copy").click()
        copied = wait_until(lambda: page.evaluate("navigator.clipboard.readText()"), "the copy")
        gateway.reload(patterns + copied)
        client.odd[MARKUP].find_one({"<b>": 2})

    assert gateway.metrics().requests(verdict="would_deny") == 1
    expect(page.locator("#denials article")).to_have_count(0)


def test_an_idle_gateway_behind_a_token_until_it_stops(dynoxide, new_gateway, visit):
    gateway = new_gateway().serve(
        dynoxide.upstream, "--admin-token", "sesame", access_map="version: 1"
    )
    page = visit(gateway, login="operator:sesame@")
    expect(page.locator("#patterns")).to_contain_text("Point an application at the gateway")
    gateway.reload("version: [")
    expect(page.locator("#alarms")).to_contain_text("The last reload failed")

    policy = page.reload().headers["content-security-policy"]
    assert policy.startswith("default-src 'none'; ")
    assert "unsafe" not in policy
    gateway.stop()
    expect(page.get_by_text("the gateway does not answer")).to_be_visible()
