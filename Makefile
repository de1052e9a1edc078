PYTHON ?= python3
EXTRAS ?= dev,delta,pdf
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/regretlab demo

test: .venv/with-$(EXTRAS)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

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
