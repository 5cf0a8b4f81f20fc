PYTHON ?= python3
BIN := .venv/bin
STUDIO ?= $(HOME)/.cache/noisyag/label-studio

.PHONY: install run test test-long check lint test-label-studio

install: .venv/.installed

.venv/.installed: pyproject.toml requirements.txt constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

run: install
	$(BIN)/noisyag app

test: install
	$(BIN)/pytest -n 2 --dist loadfile --ignore tests/integration -m "not long"

test-long: install
	$(BIN)/pytest -n 2 --dist loadfile -m long

check: lint
	$(BIN)/pytest -q -n 2 --dist loadfile --ignore tests/integration -m "not (slow or browser or long)"

test-label-studio: install
	test -x $(STUDIO)/bin/label-studio || ($(PYTHON) -m venv $(STUDIO) && $(STUDIO)/bin/pip install label-studio)
	NOISYAG_LABEL_STUDIO=$(STUDIO)/bin/label-studio $(BIN)/pytest tests/integration

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
