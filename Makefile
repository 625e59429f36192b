PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test quick lint bench

run: .venv/installed
	$(BIN)/gpusom run experiment=paper

test: .venv/installed-dev
	$(BIN)/pytest -n 2

quick: .venv/installed-dev
	$(BIN)/pytest -n 2 -m "not slow"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/installed-bench
	$(BIN)/gpusom bench

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0 --editable .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0 --editable '.[$*]'
	touch $@
