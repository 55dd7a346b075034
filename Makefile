PYTHON ?= python3
BIN := .venv/bin
# pip follows your configuration and compiles what it installs. uv is quicker, and does neither.
INSTALLER ?= pip
PINNED := --quiet --constraint constraints.txt
QUESTION := What is the upload timeout, and why was it not raised?

# Many tests start a process, and each would compile PyTorch and Dagster again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install wiki test lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
ifeq ($(INSTALLER),uv)
	$(BIN)/python -m pip install $(PINNED) uv
	$(BIN)/uv pip install $(PINNED) --python $(BIN)/python \
		$(addprefix --find-links ,$(PIP_FIND_LINKS)) --editable '.[dev]'
else
	$(BIN)/python -m pip install $(PINNED) --editable '.[dev]'
endif
	touch $@

wiki: install
	$(BIN)/wiki build
	$(BIN)/wiki ask "$(QUESTION)"

# It also builds the wheel, installs it outside the checkout, and compiles the sample there.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
