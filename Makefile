PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint interop record differential benchmark

run: .venv/ready
	$(BIN)/mongoemu $(FLAGS)

test: .venv/ready
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
