"""Recorded results: the tables of a long run, kept with the course beside a note of how they were made."""

import os
import platform
import re
import shlex
import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from wmlib import files

FOLDER = Path("data/results")
PROVENANCE = "provenance"
LESSONS = ("03", "04", "05", "06", "08")  # those that show a recorded run of themselves


def command(lesson: str, profile: str, parameters: dict[str, Any]) -> str:
    """The command that records a lesson. A path stands as its parameter's name, since it is true of one machine."""
    words = ["wmlib", "run", lesson, "--profile", profile, "--record"]
    for name, value in parameters.items():
        words += ["-p", name, name.upper() if value and isinstance(value, str) and Path(value).exists() else str(value)]
    return shlex.join(words)


def record(run_folder: Path, lesson: str, command: str, seed: int, minutes: float) -> None:
    """Copy a lesson's tables into the course. Of its pictures only `NN_samples` goes, which shows no user's photo."""
    for source in (*run_folder.glob(f"tables/{lesson}_*.csv"), *run_folder.glob(f"figures/{lesson}_samples.jpg")):
        with files.atomic(FOLDER / source.name) as temporary:
            shutil.copyfile(source, temporary)
    if (history := FOLDER / f"{lesson}_history.csv").exists():  # a resumed lesson trained for longer than it ran
        minutes = pd.read_csv(history).groupby("run")["minutes"].max().sum()
    path = FOLDER / f"{PROVENANCE}.csv"
    known = pd.read_csv(path, dtype=str).set_index("lesson").to_dict("index") if path.exists() else {}
    known[lesson] = {"command": command, "seed": seed, "hardware": hardware(), "minutes": f"{minutes:.0f}"}
    with files.atomic(path) as temporary:
        pd.DataFrame.from_dict(known, "index").sort_index().to_csv(temporary, index_label="lesson")


def hardware() -> str:
    from wmlib.models.backend import fastest_precision

    import tensorflow as tf  # isort: skip

    if gpus := tf.config.list_physical_devices("GPU"):
        return f"{len(gpus)} × {tf.config.experimental.get_device_details(gpus[0]).get('device_name', 'GPU')}"
    facts = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", facts.read_text()) if facts.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{cores} × {named[1] if named else platform.machine()} core, {fastest_precision()}"
