PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test check lint

install: .venv/.installed

.venv/.installed: pyproject.toml requirements.txt constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

run: install
	$(BIN)/noisyag app

test: install
	$(BIN)/pytest -n 2 --dist loadfile

check: lint
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow and not browser"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
