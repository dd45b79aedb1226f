# Every target sets up .venv first, so Python 3.11+ and make are all that is needed.
PYTHON ?= python3
BIN := .venv/bin
# Libraries are installed uncompiled, so Python must be free to keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-en setup test test-slow test-live lint bench eval exercise docs refresh pictures

demo: .venv/base
	$(BIN)/mini-agent demo

demo-en: .venv/base
	$(BIN)/mini-agent demo --lang en

setup: .venv/tutorial

exercise: .venv/tutorial
	$(BIN)/pytest exercises -q --tb=short -k "test_$(N)_ or test_0$(N)_"

docs: .venv/docs
	$(BIN)/python tools/build_site.py

refresh: .venv/dev
	$(BIN)/python tools/refresh.py

pictures: .venv/dev
	$(BIN)/python tools/diagrams.py
	$(BIN)/python tools/recordings.py
	$(BIN)/python tools/screenshots.py

test: .venv/test
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

test-slow: .venv/dev
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

test-live: .venv/test
	$(BIN)/pytest -q -m live

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy exercises/ex*.py
	$(BIN)/mypy exercises/solutions

bench: .venv/bench
	for script in benchmarks/bench_*.py; do $(BIN)/python $$script || exit 1; done

eval: .venv/bench
	$(BIN)/python benchmarks/evaluate.py --model "$(or $(MODEL),local)" $(FLAGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or newer is needed. Try: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	@touch $@

# Python compiles what is imported, which is a small part of what pip would.
.venv/%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -e ".[$*]"
	@touch $@ .venv/base
