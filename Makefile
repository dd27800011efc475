PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

# The tests and benchmarks start the command many times, and each start would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bench docs lock

run: $(INSTALLED)
	$(BIN)/queuelens serve --demo-if-no-cluster $(ARGS)

# One more process than cores, because many tests wait for a server. Folders keep their order, to share their servers.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 3 --dist loadscope --no-loadscope-reorder $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

docs: $(INSTALLED)
	$(BIN)/queuelens explain -o markdown > docs/causes.md

lock: $(INSTALLED)
	$(COMPILE) --extra dev --output-file requirements-dev.txt
	$(COMPILE) --extra postgresql --constraint requirements-dev.txt --output-file requirements.txt

$(INSTALLED): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt --editable .
	touch $@
