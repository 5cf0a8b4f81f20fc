PYTHON ?= python3
BIN := .venv/bin
STUDIO ?= $(HOME)/.cache/noisyag/label-studio

.PHONY: install run test test-long check lint test-gpu test-windows test-label-studio pins

install:
	@$(PYTHON) start.py install

run:
	$(PYTHON) start.py

test:
	$(PYTHON) start.py test

test-long: install
	$(BIN)/pytest -n 2 --dist loadfile -m long

check: lint
	$(BIN)/pytest -q -n 2 --dist loadfile --ignore tests/integration -m "not (slow or browser or long)"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# This installs nothing, so it also runs offline, with a torch that the machine already has.
test-gpu:
	PYTHONPATH="$(CURDIR):$$PYTHONPATH" $(firstword $(wildcard $(BIN)/python) $(PYTHON)) benchmarks/gpu.py

test-windows: install
	tests/wine.sh $(BIN)/pytest -s -m long tests/test_journey.py

test-label-studio: install
	test -x $(STUDIO)/bin/label-studio || ($(PYTHON) -m venv $(STUDIO) && $(STUDIO)/bin/pip install label-studio)
	NOISYAG_LABEL_STUDIO=$(STUDIO)/bin/label-studio $(BIN)/pytest tests/integration

# Needs uv. It keeps the pins that are there: delete one to move it. Torch pins its own CUDA libraries.
pins:
	uv pip compile -q pyproject.toml --universal --all-extras --python-version 3.11 \
	  --no-annotate --custom-compile-command "make pins" -o constraints.txt
	grep -vE '^(cuda-|nvidia-|triton)' constraints.txt > constraints.tmp
	mv constraints.tmp constraints.txt
