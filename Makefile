PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: course test test-library test-lessons test-browser lab lint benchmark

course: .venv/installed
	$(BIN)/wmlib run

test: test-lessons test-library

test-library: .venv/installed
	$(BIN)/pytest

test-lessons: .venv/installed
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
		$(BIN)/python tests/with_solutions.py $$scratch/notebooks && \
		$(BIN)/pytest --nbval-lax --nbval-current-env -p no:cacheprovider $$scratch/notebooks

test-browser: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[browser]"
	$(BIN)/pytest tests/browser.py

lab: .venv/installed
	$(BIN)/jupyter lab notebooks

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/installed
	$(BIN)/python benchmarks/speed.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[lab,test]"
	touch $@
