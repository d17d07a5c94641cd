# Each target sets up its own virtual environment. PYTHON must be 3.11 or newer.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench

demo: .venv/.product
	$(BIN)/sayso run poker-demo

test: .venv/.tools
	$(BIN)/pytest -q

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict -p sayso
	$(BIN)/lint-imports

bench: .venv/.tools
	$(INSTALL) eval7
	$(BIN)/python benchmarks/poker_speed.py

.venv/.product: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "sayso needs Python 3.11 or newer. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(INSTALL) -e .
	@touch $@

.venv/.tools: .venv/.product
	$(INSTALL) -e '.[dev]'
	@touch $@
