"""The page in a real browser, and its guards."""

import json
import shutil
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import foveal
from testbed.staging import eventually

from .test_control import BAD_REQUESTS

LABEL = '<img src=x onerror=alert(1)> ../"mug" ☕'
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no Chromium here")
    with playwright.sync_playwright() as driver:
        page, errors = (
            driver.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1280, "height": 1100}),
            [],
        )
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


def fetch(url, path, headers=None, body=None):
    connection = HTTPConnection("127.0.0.1", urlsplit(url).port, timeout=60)
    connection.request("POST" if body else "GET", path, body, headers or {})
    response = connection.getresponse()
    return response.status, response.read(), response.headers


def test_look_teach_rename_follow_stop_and_forget(start, page, memory):
    process, published, control, url = start("run", "--head", "sim", "--memory", memory, "--no-learn")
    client, fetched = foveal.Client(published, control, timeout_s=60), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(url)
    page.get_by_text("frames/s").wait_for()
    client.send("look_at", pan_deg=-35, tilt_deg=10)
    records = client.recognitions(newest_only=True)
    eventually(lambda: abs(next(records).head.pan_deg + 35) < 0.2)
    page.wait_for_timeout(1000)

    view = page.locator("#view").bounding_box()
    page.mouse.move(view["x"] + 0.2 * view["width"], view["y"] + 0.15 * view["height"])
    page.mouse.down()
    page.mouse.move(view["x"] + 0.7 * view["width"], view["y"] + 0.65 * view["height"], steps=3)
    page.mouse.up()
    page.wait_for_timeout(4000)  # by now the frozen frame is no longer a recent one
    page.keyboard.type("window")
    page.keyboard.press("Enter")
    name = page.locator("#gallery input")
    name.fill(LABEL)
    name.press("Enter")
    eventually(lambda: [one.label for one in client.objects()] == [LABEL])

    page.locator("#view").click(position={"x": 0.1 * view["width"], "y": 0.5 * view["height"]})
    eventually(lambda: abs(next(records).head.pan_deg + 10) < 2)
    page.get_by_role("button", name="Follow").click()
    page.get_by_text(f"Following {LABEL}").wait_for()
    page.get_by_role("button", name="Stop").click()
    page.get_by_text("Stopped").wait_for()
    page.locator("#view").press("ArrowLeft")
    page.get_by_text("Holding").wait_for()
    page.keyboard.press("Escape")
    page.get_by_text("Stopped").wait_for()
    assert (
        page.locator("#look, #interest, #gallery img").evaluate_all("all => all.map(one => one.naturalWidth > 0)")
        == [True] * 3
    )

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Forget").click()
    page.get_by_text("None yet").wait_for()
    process.terminate()
    page.get_by_text("connection to the agent is lost").wait_for()
    assert [address for address in fetched if not address.startswith((url, "data:")) or address.endswith("/x")] == []


def test_other_sites_can_neither_see_nor_move(start, taught, memory):
    taught.close()
    *_, url = start("run", "--head", "sim", "--memory", memory, "--no-learn")
    stop, port = b'{"command": "stop"}', urlsplit(url).port
    for headers in (
        {"Host": f"127.0.0.1.example.test:{port}"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert fetch(url, "/live", headers)[0] == fetch(url, "/command", JSON | headers, stop)[0] == 403
    assert fetch(url, "/command", {"Content-Type": "text/plain"}, stop)[0] == 403
    eventually(lambda: "record" in json.loads(fetch(url, "/live")[1]))
    for request, cause in BAD_REQUESTS:
        assert cause in json.loads(fetch(url, "/command", JSON, request)[1])["error"]
    assert json.loads(fetch(url, "/live")[1])["status"]["task"]["mode"] == "explore"
    idle = [socket.create_connection(("127.0.0.1", port)) for _ in range(10)]
    assert fetch(url, "/command", JSON | {"Origin": url.rstrip("/")}, stop)[:2] == (200, b'{"ok": true}')
    for connection in idle:
        connection.close()


def test_beyond_loopback_it_needs_the_token(start, memory):
    *_, url = start("run", "--camera", "sim", "--memory", memory, "--view", "0.0.0.0:0")
    assert fetch(url, "/")[0] == fetch(url, "/live")[0] == fetch(url, "/?token=guess")[0] == 403
    cookie = fetch(url, f"/?{urlsplit(url).query}")[2]["Set-Cookie"].partition(";")[0]
    assert fetch(url, "/live", {"Cookie": cookie})[0] == 200
