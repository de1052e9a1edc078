PYTHON ?= python3
EXTRAS ?= dev,delta,iceberg,pdf
EVERY_EXTRA := dev,delta,iceberg,pdf,spark
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

LOWEST := .tools/lowest
LOWEST_TESTS ?= tests/test_worked_values.py tests/test_suites.py tests/test_expect.py \
	tests/test_init.py -k "worked_values or chunks or filters_keep or traps or shop"

# Otherwise every process that a test starts would compile its modules again.
unexport PYTHONDONTWRITEBYTECODE
# The workers already fill the cores, and idle threads of NumPy would spin.
PYTEST := OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: bench demo lint test test-all test-lowest test-slow

demo: .venv/installed
	$(BIN)/regretlab demo

test: .venv/with-$(EXTRAS)
	$(PYTEST) -m "not slow" $(ARGS)

test-all: test test-slow test-lowest

# Spark, browsers, object storage, containers, an old DuckDB, killed jobs and long simulations.
test-slow: .venv/with-$(EVERY_EXTRA)
	$(PYTEST) -m slow $(ARGS)

# A few tests of each library, with every dependency at its lower bound.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -W ignore::DeprecationWarning $(LOWEST_TESTS)

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -nE 's/^    "([a-z0-9-]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml >$(LOWEST)/bounds.txt
	$(LOWEST)/bin/pip install --quiet --no-compile --constraint $(LOWEST)/bounds.txt \
		--editable ".[delta]" hypothesis psutil pytest xlsxwriter
	touch $@

# The type checker reads the optional libraries too.
lint: .venv/with-$(EVERY_EXTRA)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed --quick

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/with-%: .venv/installed
	$(INSTALL) ".[$*]"
	touch $@
