PYTHON ?= python3
BIN := .venv/bin
QUESTION := What is the upload timeout, and why was it not raised?

.PHONY: install wiki test test-cluster lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

wiki: install
	$(BIN)/wiki build
	$(BIN)/wiki ask "$(QUESTION)"

# Compiled first, since many tests start a process, and PYTHONDONTWRITEBYTECODE may be set.
test: install
	$(BIN)/python -m compileall -q wiki_build wiki_cli assets checks serve
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

# Needs PostgreSQL's programs, and some minutes.
test-cluster: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -m cluster

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
