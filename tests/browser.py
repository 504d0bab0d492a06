"""The widgets in real JupyterLab, driven by headless Chromium: `make test-browser`."""

import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import wmlib
from wmlib import images, metrics, pipeline, settings

LESSONS = sorted(settings.COURSE.glob("notebooks/*.ipynb"))
expect.set_options(timeout=300_000)  # a lesson may train before it shows its widget


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    course, home = tmp_path_factory.mktemp("course"), tmp_path_factory.mktemp("jupyter")
    pipeline.init(course)
    overrides = home / "lab/user-settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    overrides.parent.mkdir(parents=True)
    overrides.write_text('{"windowingMode": "none"}')  # else cells off the screen are not in the page
    offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline.append("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
    command = [
        sys.executable,
        "-m",
        "jupyterlab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--expose-app-in-browser",
    ]
    environment = os.environ | {f"JUPYTER_{part}_DIR": str(home) for part in ("CONFIG", "DATA", "RUNTIME")}
    with subprocess.Popen([*command, *offline], cwd=course, env=environment) as process:
        while not (found := [path for path in home.glob("jpserver-*.json") if path.stat().st_size]):
            assert process.poll() is None
            time.sleep(0.5)
        yield json.loads(found[0].read_text())
        process.terminate()


@pytest.fixture
def run_lesson(server):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def run(name):
            page.goto(f"{server['url']}lab/workspaces/{name[:2]}/tree/notebooks/{name}.ipynb?token={server['token']}")
            expect(page.locator("#jp-main-statusbar")).to_contain_text("Idle")
            page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
            widget = page.locator(".widget-vbox").last
            expect(widget.locator("img").first).to_be_visible()
            return page, widget

        yield run


@pytest.mark.parametrize("name", [path.stem for path in LESSONS if path.name[:2] in ("01", "02", "06", "08", "09")])
def test_a_slider_redraws(run_lesson, name):
    _, widget = run_lesson(name)
    second = widget.locator("img").nth(1)  # the first is often the input, and the last the truth
    before = second.get_attribute("src")
    widget.locator(".noUi-handle").first.press("ArrowRight")
    expect(second).not_to_have_attribute("src", before)


def test_an_uploaded_photo_comes_back_without_its_mark(run_lesson, tmp_path):
    clean = images.read_rgb(settings.SAMPLES / "bridge.jpg")
    marked = wmlib.add_watermark(clean, "Sample 2031", color="yellow")
    Image.fromarray(marked).save(tmp_path / "mine.png")
    page, widget = run_lesson("00_quick_start")
    with page.expect_file_chooser() as chooser:
        widget.get_by_role("button", name="Upload").click()
    chooser.value.set_files(tmp_path / "mine.png")
    widget.get_by_role("combobox").select_option("automatic")
    with page.expect_download() as download:
        widget.get_by_text("Download mine-restored.png").click()
    result = np.asarray(Image.open(download.value.path()))
    assert np.array_equal(result, wmlib.remove(marked))
    assert metrics.rmse(result, clean) < 0.6 * metrics.rmse(marked, clean)
