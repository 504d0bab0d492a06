"""Time every interface on small and large input: speed.py [GROUP...]. Run it on an idle machine."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from PIL import Image

import wmlib
from wmlib import images, photos

SAMPLES = photos.find("samples")
LESSONS = sorted(Path("notebooks").glob("*.ipynb"))


def report(name: str, value: str) -> None:
    print(f"| {name} | {value} |", flush=True)


def side_by_side(calls: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Median seconds of each call. They take turns, so that a busy moment hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds + 2):
        for name, call in calls.items():
            started = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - started)
    return {name: median(times[2:]) for name, times in seconds.items()}


def command(name: str, *arguments: object) -> float:
    """Time a whole process. A small parent measures it, as a child's peak memory starts at its parent's."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    started = time.perf_counter()
    peak = subprocess.check_output(
        [sys.executable, "-Sc", measure, sys.executable, "-m", "wmlib", *map(str, arguments)]
    )
    kibibytes = int(peak) / (1024 if sys.platform == "darwin" else 1)
    taken = time.perf_counter() - started
    report(name, f"{taken:.2f} s, {kibibytes / 2**20:.2f} GiB")
    return taken


def photo(width: int, height: int, number: int = 0, tiled: bool = True) -> np.ndarray:
    """A marked sample photo. A tiled mark is the worst case: nothing can be skipped."""
    clean = cv2.resize(images.read_rgb(SAMPLES[number % len(SAMPLES)]), (width, height), interpolation=cv2.INTER_CUBIC)
    return wmlib.add_watermark(clean, "Sample 2031", tiled=tiled)


def saved(pixels: np.ndarray, path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path, quality=90)
    return path


def function(work: Path) -> None:
    from wmlib.models import store

    import tensorflow as tf  # isort: skip

    marked, generator = photo(448, 448), tf.function(store.build("autoencoder", "float32"))
    batch, float32 = tf.constant(marked[None] / 255, tf.float32), store.load_model(precision="float32")
    phrase = photo(448, 448, tiled=False)
    calls = {
        "The report's generator, one float32 pass at 448×448": lambda: generator(batch).numpy(),
        "`wmlib.remove` at 448×448, one phrase": lambda: wmlib.remove(phrase),
        "The same in float32": lambda: wmlib.remove(phrase, model=float32),
        "`wmlib.remove` at 448×448, tiled": lambda: wmlib.remove(marked),
        "The same, tiled, in float32": lambda: wmlib.remove(marked, model=float32),
    }
    seconds = side_by_side(calls, 30)
    baseline = next(iter(seconds.values()))
    for name, taken in seconds.items():
        report(name, f"{taken * 1000:.0f} ms, {baseline / taken:.1f}× the generator's speed")
    large = photo(2000, 1500)
    calls = {
        "`wmlib.remove` at 3 megapixels": lambda: wmlib.remove(large),
        "`wmlib.add_watermark` at 448×448": lambda: wmlib.add_watermark(marked, "Sample"),
    }
    for name, taken in side_by_side(calls, 3).items():
        report(name, f"{taken * 1000:.0f} ms")


def commands(work: Path) -> None:
    small, large = saved(photo(640, 480), work / "small.jpg"), saved(photo(6000, 4000), work / "large.jpg")
    command("`wmlib --help`", "--help")
    for size, path in (("640×480", small), ("24 megapixels", large)):
        command(f"`wmlib remove`, {size}", "remove", path, "-o", work / "removed")
        command(f"`wmlib mark --tiled`, {size}", "mark", path, "-o", work / "marked", "--text", "Sample", "--tiled")
        command(f"`wmlib mark --harden`, {size}", "mark", path, "-o", work / "hard", "--text", "Sample", "--harden")
    both = ("--text", "Sample", "--harden", "--tiled")
    command("`wmlib mark --harden --tiled`, 24 megapixels", "mark", large, "-o", work / "both", *both)
    command("`wmlib audit`, 20 photos", "audit", *SAMPLES[:20], "-o", work / "audit", "--text", "© Example Studio")


def folder(work: Path) -> None:
    from wmlib.removal.runner import Runner

    sizes = np.random.default_rng(0).integers(240, 700, (500, 2))
    for number, (width, height) in enumerate(sizes):
        saved(photo(width, height, number, tiled=bool(number % 2)), work / "folder" / f"{number}.jpg")
    command("`wmlib remove`, 500 JPEGs of mixed sizes", "remove", work / "folder", "-o", work / "results")
    runner, marked = Runner.of(wmlib.load_model()), photo(700, 700)
    started = time.perf_counter()
    for width, height in sizes:
        pixels = marked[:height, :width]
        found, _ = runner.find(pixels, np.zeros_like(pixels[..., :1]))
        runner.restore(pixels, found, np.ones((height, width, 1), bool))
    report("The three networks alone on those sizes", f"{time.perf_counter() - started:.2f} s")


def training(work: Path) -> None:
    import pandas as pd

    from wmlib.pairs import Pairs
    from wmlib.recipe import Recipe

    pairs, started = Pairs(SAMPLES, Recipe.crop, augment=True), time.perf_counter()
    pairs.take(500)
    report(f"Making a {Recipe.crop} px pair", f"{(time.perf_counter() - started) * 2:.1f} ms")
    for count in (5_000, 100_000):
        (links := work / f"links{count}").mkdir()
        for number, sample in zip(range(count), cycle(SAMPLES)):
            (links / f"{number}.jpg").symlink_to(sample)
        run = work / f"run{count}"
        short = ("--steps", 100, "-p", "checkpoint_every", 50, "-p", "validation_pairs", 1)
        taken = command(f"`wmlib train`, 100 steps on {count:,} files", "train", "-o", run, "--photos", links, *short)
        step = pd.read_csv(run / "history.csv").minutes.diff().iloc[-1] * 60 / 50
        report("Its start-up: all but the steps", f"{taken - 100 * step:.0f} s")
        report("One of its steps", f"{step * 1000:.0f} ms, {Recipe.batch / step:.0f} pairs a second")


def widgets(work: Path) -> None:
    import sliders

    for notebook in LESSONS:
        seconds, name = sliders.in_lesson(notebook, work)
        report(f"Lesson {notebook.name[:2]}'s slowest slider, `{name}`", f"{seconds * 1000:.0f} ms")


def lessons(work: Path) -> None:
    for notebook in LESSONS:
        command(f"`wmlib run {notebook.name[:2]}`", "run", notebook.name[:2], "-o", work / "lessons")


if __name__ == "__main__":
    groups = {group.__name__: group for group in (function, commands, folder, training, widgets, lessons)}
    if unknown := set(sys.argv[1:]) - groups.keys():
        sys.exit(f"unknown group {min(unknown)}: choose from {', '.join(groups)}")
    print(f"{os.cpu_count()} cores\n\n| What | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        for name in sys.argv[1:] or groups:
            groups[name](Path(temporary))
