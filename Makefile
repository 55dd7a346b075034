PYTHON ?= python3
BIN := .venv/bin
# uv is the quicker. It does not read pip's settings, so whoever has named a mirror there keeps pip.
INSTALLER ?= $(if $(shell $(BIN)/python -m pip config list | grep '\.index-url='),pip,uv)
PINNED := --constraint constraints.txt
QUESTION := What is the upload timeout, and why was it not raised?

# Where Python may not keep what it compiles, every command would compile PyTorch again.
COMPILED := $(if $(PYTHONDONTWRITEBYTECODE),--compile-bytecode)
unexport PYTHONDONTWRITEBYTECODE
# Your own wheels if you have any, or else the build of PyTorch that suits your GPU, or its lack.
WHEELS := $(or $(addprefix --find-links ,$(PIP_FIND_LINKS)),--torch-backend auto)

with-pip = $(BIN)/python -m pip install $(PINNED) --editable '$1'
with-uv = $(BIN)/python -m pip install --quiet $(PINNED) uv \
	&& $(BIN)/uv pip install $(PINNED) $(WHEELS) $(COMPILED) --python $(BIN)/python --editable '$1' \
	|| { echo "uv failed, so pip will try." && $(with-pip); }
installing = $(call $(if $(filter uv,$(INSTALLER)),with-uv,with-pip),$1)

.PHONY: install wiki test lint

install: .venv/installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/runnable: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing wiki-build and its libraries into .venv/. This happens once."
	@$(call installing,.)
	@touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing wiki-build, every extra and the tools for development into .venv/."
	@$(call installing,.[dev])
	@touch $@ .venv/runnable

wiki: .venv/runnable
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
