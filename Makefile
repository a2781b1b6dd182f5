# Each target makes its own environment in .venv first.
PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= 3.11
NEWEST ?= 3.14

.PHONY: run kernels test test-versions test-lab test-pico lint docs site

run: .venv/plain
	$(BIN)/edgerig run $(ARGS)

# A first run compiles the solver, which each of the tests' processes would otherwise do at once.
kernels: .venv/dev
	$(BIN)/edgerig run --frames 2 --out .venv/first.db --force --json >/dev/null

# Tests that keep real time run apart from those that keep the cores busy. They mostly wait.
test: .venv/dev kernels
	$(BIN)/pytest -n 2 -m "not wall and not pico_sdk and not smoke"
	$(BIN)/pytest -n 3 -m wall

# $(1) names the environment, $(2) is its Python, and $(3) picks its versions of the dependencies.
# torch is left out, since for Linux it is several gigabytes.
define smoke
	$(BIN)/uv venv --quiet --clear --python $(2) .venv-$(1)
	$(BIN)/uv pip install --quiet --python .venv-$(1) hypothesis pytest pytest-timeout
	$(BIN)/uv pip install --quiet --python .venv-$(1) --resolution $(3) \
		--reinstall-package edgerig . -r pyproject.toml $(EXTRAS)
	.venv-$(1)/bin/pytest -m "not torch" @tests/systems/smoke.txt $(OTHER_LIBRARIES)
endef
EXTRAS := --extra dashboard --extra gym --extra parquet --extra sweep
OTHER_LIBRARIES := tests/lab/test_init_lab.py tests/datasets/test_fetch.py

test-versions: .venv/dev
	$(call smoke,oldest,$(OLDEST),lowest-direct)
	$(call smoke,newest,$(NEWEST),highest)

test-lab: .venv/dev
	$(BIN)/pytest --timeout 0 tests/virtual_board $(ARGS)

test-pico: .venv/dev
	$(BIN)/pytest -m pico_sdk tests/firmware

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev
	$(BIN)/python docs/generate.py

site: docs
	$(BIN)/mkdocs build

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"edgerig needs Python 3.11 or later; name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml | $(BIN)/python
	@$(BIN)/python tools/install.py
	@touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	@$(BIN)/python tools/install.py dev
	@touch $@ .venv/plain
