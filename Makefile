PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
# uv installs in seconds. Like pip, it should trust the machine's certificates.
UV := UV_SYSTEM_CERTS=1 $(BIN)/uv
# requirements.txt pins every package; each target installs only those that it needs.
INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraints requirements.txt --editable
# uv compiles nothing ahead, so without cached bytecode every process would start several times slower.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo serve test test-all lint gitea bench requirements

demo: .venv/.has-app
	exec $(BIN)/lanewatch serve --demo --port $(PORT)

serve: .venv/.has-app
	exec $(BIN)/lanewatch serve --port $(PORT)

# Three at a time even on two cores, since many of the tests wait on a server.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

test: .venv/.has-test
	$(PYTEST) -m "not slow"

test-all: .venv/.has-test
	$(PYTEST)

lint: .venv/.has-test .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --quiet tests/lanewatch/stack/test_migrations.py

# The tests of the code host and of signing in skip without it.
gitea: .venv/.has-test
	$(BIN)/python -m tests.gitea

bench: .venv/.has-test
	$(BIN)/python -m benchmarks

# Keeps the pins that still fit. `make requirements UPGRADE=--upgrade` takes the newest of everything.
requirements: | $(BIN)/uv
	$(UV) pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make requirements" --output-file requirements.txt $(UPGRADE)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Lanewatch needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check 'uv==0.14.*'

.venv/.has-app: pyproject.toml requirements.txt | $(BIN)/uv
	$(INSTALL) .
	@touch $@

.venv/.has-%: .venv/.has-app
	$(INSTALL) '.[$*]'
	@touch $@
