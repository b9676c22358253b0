import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
from helpers import copy_of_run
from playwright.sync_api import expect, sync_playwright

from densegt_ros import open_recording
from densegt_ros.annotate.server import create_app
from densegt_ros.annotate.session import Session

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def run(room_run, room_folder, tmp_path):
    run = copy_of_run(room_run, open_recording(room_folder), tmp_path / "run")
    run.update(input=run.record["input"] | {"name": "<img src=x>"})
    return run


def test_the_server_answers_only_its_own_page_and_serves_only_the_run(run):
    client = create_app(Session(run, run.open_input())).test_client()
    state = client.get("/api/run").json
    body = {"lines": {"000003": [[1, 2, 30, 40]]}, "revision": state["revision"]}
    assert 8 <= len(state["suggested"]) <= 12
    assert client.get("/api/run", headers={"Host": "other.example"}).status_code == 400
    assert client.put("/api/clicks", json=body, headers={"Origin": "http://localhost:1"}).status_code == 403
    assert client.get("/api/frames/0/image", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert [client.get(path).status_code for path in ("/page/../server.py", "/api/frames/72/image")] == [404, 404]
    assert client.put("/api/clicks", json=body | {"lines": {"../x": []}}).status_code == 400
    assert not (run.path / "clicks.json").exists()
    assert [client.put("/api/clicks", json=body).status_code for _ in range(2)] == [200, 409]


def test_clicking_dragging_deleting_and_undoing_are_saved_at_once(run, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("Chromium is not installed")
    server = subprocess.Popen(
        [sys.executable, "-u", "-m", "densegt_ros", "annotate", run.path], stdout=subprocess.PIPE, text=True
    )
    try:
        address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        with sync_playwright() as playwright:
            page, errors = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page(), []
            page.on("pageerror", lambda error: errors.append(error))
            page.goto(address)
            expect.set_options(timeout=30_000)
            expect(page.locator("#plan svg")).to_be_visible()
            expect(page.locator("#name")).to_have_text("<img src=x>")
            stem, box = page.inner_text("#position").split()[0], page.locator("#picture").bounding_box()

            def at(x, y):
                return box["x"] + (x + 0.5) * box["width"] / 320, box["y"] + (y + 0.5) * box["height"] / 240

            def saved():
                expect(page.locator("#saved")).to_have_text("Saved")
                return json.loads((run.path / "clicks.json").read_text())["lines"].get(stem, [[]])[0]

            page.mouse.click(*at(60, 40))
            page.mouse.click(*at(200, 150))
            assert saved() == pytest.approx([60, 40, 200, 150], abs=0.6)
            expect(page.locator("#notes")).to_contain_text(f"line 1 of frame {stem}")
            page.mouse.down(), page.mouse.move(*at(220, 170)), page.mouse.up()
            assert saved() == pytest.approx([60, 40, 220, 170], abs=0.6)
            expect(page.locator("#magnifier")).to_be_visible()
            page.screenshot(path=tmp_path / "page.png")
            page.keyboard.press("Delete")
            assert saved() == []
            page.keyboard.press("z"), page.keyboard.press("Control+z")
            assert saved() == pytest.approx([60, 40, 200, 150], abs=0.6)
            page.keyboard.press("l"), page.keyboard.press("ArrowRight")
            expect(page.locator("#position")).to_contain_text(f"{int(stem) + 1:06d}")
            page.click("#write")
            saved()
            assert (
                json.loads((run.path / "run.json").read_text())["wireframe"]["from"] == "planes and clicks"
                and not errors
            )
    finally:
        server.send_signal(signal.SIGINT)
        server.wait(30)
