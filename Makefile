PYTHON ?= python$(shell cat .python-version)
TORCH ?= torch==2.16.0
BIN := .venv/bin
# Two processes share the cores, so an idle thread must sleep and not spin.
PYTEST := OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2

.PHONY: run test quick lint bench gpu gpu-rehearsal

run: .venv/installed
	$(BIN)/gpusom run experiment=paper

test: .venv/installed-dev
	$(PYTEST)

quick: .venv/installed-dev
	$(PYTEST) -m "not slow"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/installed-bench
	$(BIN)/gpusom bench

gpu: .venv/installed-dev .venv/installed-bench
	$(BIN)/python benchmarks/gpu.py $(STEPS)

gpu-rehearsal: .venv/installed-dev .venv/installed-bench
	$(BIN)/python benchmarks/gpu.py --rehearse $(STEPS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(TORCH) --editable .
	touch $@

# Ray's launcher asks for an old cloudpickle, which only its AWS part uses, and on which Slurm's would crash.
.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(TORCH) --editable '.[dev]'
	$(BIN)/pip install --quiet --no-deps 'hydra-ray-launcher>=1.2.2,<1.4'
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(TORCH) --editable '.[$*]'
	touch $@
