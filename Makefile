PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# Stamp files: .venv has storyend and its dependencies; .venv also has the development tools.
INSTALLED := .venv/.installed
READY := .venv/.ready

.PHONY: demo test browser bench format

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

# Chromium, for the web page's tests. This is the only target that may install a system package.
browser: $(READY)
	$(BIN)/python -m tests.web.browser

# The benchmarks' limits were set for one thread.
bench: $(READY)
	$(INSTALL) ".[bench]"
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) ".[dev,pretrained]"
	touch $(INSTALLED) $@
