"""The pages, in Chromium."""

import shutil
import signal

import pytest
from playwright.sync_api import expect, sync_playwright

import polypmeter
from commands import served
from outputs import rows
from pictures import write_video
from polypmeter.media.opening import open_recording

expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page, errors = browser.new_page(viewport={"width": 1366, "height": 768}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or errors.append(sent.url))
        yield page
        assert errors == []


def drag(page, *points):
    """In pixels of the 280 x 224 frame."""
    box = page.locator("#canvas").bounding_box()
    scale = min(box["width"] / 280, box["height"] / 224)
    for number, (x, y) in enumerate(points):
        page.mouse.move(
            box["x"] + box["width"] / 2 + (x - 139.5) * scale, box["y"] + box["height"] / 2 + (y - 111.5) * scale
        )
        if not number:
            page.mouse.down()
    page.mouse.up()


def test_a_clip_is_analysed_reviewed_and_found_again_after_a_restart(page, thrice, tmp_path):
    status, polyps = page.locator("#status"), page.locator("#polyps button")
    with served("review", tmp_path, "--reviewer", "R1") as (_, client):
        page.goto(str(client.base_url))
        page.set_input_files("#file", {"name": "=a&amp;.ts", "mimeType": "video/mp2t", "buffer": thrice.read_bytes()})
        expect(page.locator("#progress")).to_contain_text("Analysing")
        expect(status).to_have_text("Analysed: =a&amp;.ts")
        expect(page.locator("#recordings")).to_have_text("=a&amp;3 left")

        page.keyboard.type("aurm3")  # Faster than they are saved.
        expect(status).to_have_text("Saved: polyps 2 and 3 merged")
        page.keyboard.press("l")
        expect(page.locator("#hint")).to_contain_text("Drag a line")
        index = int(page.locator("#canvas").get_attribute("data-frame"))
        drag(page, (100, 150), (140, 150))
        page.keyboard.type("6,5\n")
        expect(status).to_have_text("Saved: polyp 2 measured")
        page.fill("[name=measured_mm]", "9,5 mm")
        page.fill("[name=note]", "<img src=x>")
        page.press("[name=note]", "Escape")
        expect(page.locator("[data-unsaved]")).to_have_count(0)
        page.keyboard.press("ArrowRight")
        expect(page.locator("#canvas")).to_have_attribute("data-frame", str(index + 1))
        page.keyboard.press("i")
        expect(page.locator("#hint")).to_contain_text("missed")
        drag(page, (40, 60), (80, 60), (80, 100), (40, 100))
        expect(status).to_have_text("Saved: polyp added")

    with served("review", tmp_path) as (server, client):
        page.goto(str(client.base_url))
        expect(polyps).to_contain_text(["rejected", "accepted", "merged into 2", "accepted"])
        polyps.nth(1).click()
        expect(page.locator("[name=note]")).to_have_value("<img src=x>")
        expect(page.locator("#best img")).to_have_count(3)
        server.send_signal(signal.SIGINT)
        assert server.wait() == 0

    table = rows(tmp_path / "polyps.csv")
    assert [(row["review"], row["merged_into"]) for row in table] == [
        ("rejected", ""),
        ("accepted", ""),
        ("merged", "2"),
        ("accepted", ""),
    ]
    assert (table[1]["reviewed_scale_source"], table[1]["measured_mm"], table[1]["reviewer"]) == (
        "reference",
        "9.5",
        "R1",
    )
    rgb = next(frame.rgb for frame in open_recording(thrice) if frame.index == index)
    (measured,) = polypmeter.measure(rgb, reference=(100, 150, 140, 150, 6.5))
    assert float(table[1]["reviewed_size_mm"]) == pytest.approx(measured.size.mm, rel=0.05)


def test_the_live_page_shows_picture_size_and_delay_and_ctrl_c_stores_them(page, frames, tmp_path):
    video = write_video(tmp_path / "long.mp4", (frames[7:] + frames[:6:-1]) * 25, rate=5, preset="ultrafast")
    with served("live", video, "-o", tmp_path / "out") as (process, client):
        page.goto(str(client.base_url))
        expect(page.locator("#polyps")).to_contain_text("scale: learned")
        expect(page.locator("#figures")).to_contain_text("delay")
        assert page.locator("#picture").evaluate("image => image.src").startswith("data:image/jpeg")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        expect(page.locator("#warning")).to_contain_text("Stopped")
    assert {row["recording"] for row in rows(tmp_path / "out/polyps.csv")} == {"long"}
