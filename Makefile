# Every target makes .venv and installs what it needs, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run play test bench release-check test-oldest

run: .venv/.has-train .venv/.kernels  ## Train an agent and compare it with the heuristics
	$(BIN)/tally train fifteen-quick

play: .venv/.has-web .venv/.kernels  ## Open the table in the browser
	$(BIN)/tally play

test: .venv/.has-dev .venv/.kernels  ## Lint, check types and run the tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

release-check: .venv/.has-dev .venv/.kernels  ## Installs, soaks, kills, a two-node cluster and the optima
	$(BIN)/pytest -n 2 -m release

test-oldest:  ## Run the tests on the oldest dependencies that pyproject.toml allows
	$(PYTHON) -m venv .venv-oldest
	.venv-oldest/bin/python tests/release/oldest.py > .venv-oldest/constraints.txt
	.venv-oldest/bin/python -m pip install --quiet --constraint .venv-oldest/constraints.txt --editable '.[dev]'
	NUMBA_CACHE_DIR=$$(mktemp -d "$(CURDIR)/.venv-oldest/kernels.XXXX") .venv-oldest/bin/pytest -n 2

bench: .venv/.has-train .venv/.kernels .venv-bench/.ready  ## Time us beside the peers, and rewrite docs/speed.md
	.venv-bench/bin/python benchmarks/run.py $(BIN)/python

.venv-bench/.ready: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install --quiet --requirement $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@

# Numba does not notice when a kernel's callee in another file changes, so an edit drops its whole cache.
.venv/.kernels: $(shell grep -rl --include='*.py' 'tally_env.backend' tally_env agents) tally_env/backend/jit.py | $(BIN)/python
	find tally_env agents -name '*.nb[ic]' -delete
	touch $@
