PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint benchmarks

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: setup
	$(BIN)/spadework ask "When did the Suez Canal open, and how long is it?" --corpus data/corpus

test: setup
	$(BIN)/pytest -n auto --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

benchmarks: setup
	$(BIN)/python -m benchmarks
