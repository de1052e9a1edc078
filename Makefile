PYTHON ?= python3
EXTRAS ?= dev,delta,pdf
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

LOWEST := .tools/lowest
LOWEST_TESTS ?= tests/test_worked_values.py tests/test_suites.py tests/test_expect.py \
	tests/test_init.py -k "worked_values or chunks or filters_keep or traps or shop"

.PHONY: demo test test-lowest lint

demo: .venv/installed
	$(BIN)/regretlab demo

test: .venv/with-$(EXTRAS)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# A few tests of each library, with every dependency at its lower bound.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -W ignore::DeprecationWarning $(LOWEST_TESTS)

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -nE 's/^    "([a-z0-9-]+)>=([0-9.]+).*/\1==\2/p' pyproject.toml >$(LOWEST)/bounds.txt
	$(LOWEST)/bin/pip install --quiet --constraint $(LOWEST)/bounds.txt --editable ".[delta]" \
		hypothesis psutil pytest xlsxwriter
	touch $@

# The type checker reads the optional libraries too.
lint: .venv/with-dev,delta,pdf,spark
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/with-%: .venv/installed
	$(INSTALL) ".[$*]"
	touch $@
