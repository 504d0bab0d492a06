import json
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

from wmlib import WmlibError, notebooks, pipeline, settings
from wmlib.refresh import refresh

LESSONS = sorted((settings.COURSE / "notebooks").glob("*.ipynb"))
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.name[:2])


def write_lesson(name, parameters, *code):
    cells = [v4.new_markdown_cell("# A question"), v4.new_code_cell(parameters, metadata={"tags": ["parameters"]})]
    cells += [cell if isinstance(cell, dict) else v4.new_code_cell(cell) for cell in code]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), f"notebooks/{name}.ipynb")


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WMLIB_RUN", raising=False)
    Path("notebooks").mkdir()
    write_lesson(
        "01_first",
        "flag = True\nrate = 0.5\nphotos = 'samples'\nrun_folder = ''",
        "import sys\nprint(flag, rate, photos, run_folder, sys.executable, 'epochs' in dir())",
    )
    write_lesson("02_second", "epochs = 3", "x = 1", "raise ValueError(f'bad\\n{epochs}')")
    return tmp_path


@pytest.fixture
def plans(course, monkeypatch):
    seen = {}
    monkeypatch.setattr(pipeline, "execute", lambda notebook, given, target: seen.update({target.name[:2]: given}))
    return seen


def test_run_uses_this_interpreter_and_names_the_failing_cell(course, monkeypatch, capfd):
    other = course / "jupyter/kernels/python3"
    other.mkdir(parents=True)
    (other / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "Other", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(course / "jupyter"))
    before = Path("notebooks/01_first.ipynb").read_bytes()
    with pytest.raises(WmlibError, match=r"02_second failed at cell \[4\] \(raise .*\): ValueError: bad 7; see"):
        pipeline.run(photos="my é", parameters={"flag": "false", "rate": "2", "epochs": "7"}, out="run {1}")
    printed = nbformat.read("run {1}/01_first.ipynb", 4).cells[-1].outputs[0].text
    assert printed == f"False 2.0 my é run {{1}} {sys.executable} False\n"
    assert Path("notebooks/01_first.ipynb").read_bytes() == before
    assert re.match(r"01_first +\d+ s", capfd.readouterr().out)


def test_a_dead_kernel_is_named(course):
    write_lesson("03_third", "n = 1", "import os; os._exit(1)")
    with pytest.raises(WmlibError, match=r"03_third failed at cell \[2\].*kernel died"):
        pipeline.run(["3"])


def test_refresh_saves_tidy_outputs_and_runs_solutions(course):
    picture = "from PIL import Image\nImage.new('RGB', (2, 2))"
    exercise = v4.new_markdown_cell("<details>\n\n```python\nopen('solved', 'w').close()\n```\n</details>")
    answer = v4.new_code_cell(picture, metadata={"tags": ["answer"]})
    write_lesson("03_third", "run_folder = ''", answer, "import ipywidgets\nipywidgets.IntSlider()", exercise)
    refresh(["03"])
    notebook = nbformat.read("notebooks/03_third.ipynb", 4)
    assert [cell.get("execution_count") for cell in notebook.cells] == [None, 1, 2, 3, None]
    assert "image/png" in notebook.cells[0].attachments["answer"]
    assert not re.search("papermill|widget-", json.dumps(notebook))
    assert Path("solved").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lessons": ["01", "09"]}, "unknown lesson '09': choose from 01, 02"),
        ({"parameters": {"epoch": "1"}}, "'epoch': these lessons have epochs, flag"),
        ({"lessons": ["01"], "parameters": {"epochs": "1"}}, "'epochs'"),
        ({"parameters": {"run_folder": "x"}}, "--out"),
        ({"parameters": {"epochs": "1.5"}}, "epochs takes a value of type int"),
        ({"parameters": {"epochs": "True"}}, "type int"),
        ({"parameters": {"flag": "0"}}, "type bool"),
        ({"parameters": {"rate": "1e999"}}, "type float"),
        ({"parameters": {"rate": "very fast"}}, "type float"),
        ({"profile": "slow"}, "unknown profile"),
        ({"out": "notebooks"}, "holds the lessons"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(plans, arguments, message):
    with pytest.raises(WmlibError, match=message):
        pipeline.run(**arguments)
    assert not plans


def test_given_values_override_the_profile(plans):
    pipeline.run(["02", "1"], profile="full", parameters={"epochs": "2"})
    assert list(plans.items()) == [("01", {"photos": "coco", "run_folder": "runs/full"}), ("02", {"epochs": 2})]


def test_without_a_course_run_points_to_init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(WmlibError, match="wmlib init"):
        pipeline.run()


def test_init_keeps_the_users_files(tmp_path):
    mine = tmp_path / "notebooks" / LESSONS[0].name
    mine.parent.mkdir()
    mine.write_text("mine")
    pipeline.init(tmp_path)
    assert mine.read_text() == "mine"
    assert sorted(path.name for path in mine.parent.iterdir()) == [path.name for path in LESSONS]
    assert (tmp_path / "data/samples/credits.csv").exists()


def test_every_setting_of_a_profile_is_a_parameter_of_its_lessons():
    known = {path.name[:2]: notebooks.defaults(nbformat.read(path, 4)) for path in LESSONS}
    known["all"] = {name: value for own in known.values() for name, value in own.items()}
    for lesson, preset in pipeline.PROFILES["full"].items():
        assert all(type(value) is type(known[lesson][name]) for name, value in preset.items())


def test_recording_keeps_tables_and_their_command_but_no_path_or_photo(plans, course):
    write_lesson("03_third", "photos = 'samples'\nepochs = 1\nseed = 5")
    for name, text in {"03_history.csv": "run,minutes\na,1\na,2\nb,4\n", "04_scores.csv": "x\n"}.items():
        Path("runs/full/tables").mkdir(parents=True, exist_ok=True)
        Path("runs/full/tables", name).write_text(text)
    Path("runs/full/figures").mkdir()
    Path("runs/full/figures/03_result.jpg").touch()
    pipeline.run(["01", "03"], profile="full", photos=str(course), parameters={"epochs": "2"}, record=True)
    assert sorted(path.name for path in Path("data/results").iterdir()) == ["03_history.csv", "provenance.csv"]
    row = Path("data/results/provenance.csv").read_text().splitlines()[1]
    assert row.startswith("03,wmlib run 03 --profile full --record -p photos PHOTOS -p epochs 2,5,")
    assert row.endswith(",6")


@each_lesson
def test_saved_lessons_are_complete_small_and_tidy(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert path.stat().st_size < 1_000_000
    assert notebook.cells[0].attachments["answer"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for output in (output for cell in code for output in cell.outputs):
        assert output.output_type != "error" and output.get("name") != "stderr"
        assert not re.search(r"(^|\s)/\w+/|\r", output.get("text") or output.data["text/plain"])
    assert "widgets" not in notebook.metadata
    assert [compile(cell.source, "solution", "exec") for cell in notebooks.solution_cells(notebook)]


def test_the_report_joins_the_executed_lessons_and_keeps_text_as_text(course):
    with pytest.raises(WmlibError, match="wmlib run"):
        pipeline.report(course)
    printed = v4.new_code_cell("print(name)", outputs=[v4.new_output("stream", text="<b>mine</b>")])
    write_lesson("03_third", "n = 1", printed)
    page = pipeline.report(Path("notebooks")).read_text("utf-8")
    assert page.count("A question<") == 3
    assert "&lt;b&gt;mine" in page and "<b>mine" not in page
