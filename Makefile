PYTHON ?= python3
BIN := .venv/bin
RUNS := .venv/runs
READY := .venv/installed

.PHONY: book test lint bench requirements

book: $(RUNS)
	$(BIN)/morpho build

test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(READY)
	$(BIN)/python -m benchmarks.run

requirements:  # needs uv
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" -o requirements.txt
	uv pip compile pyproject.toml --extra lab --universal --python-version 3.11 -c requirements.txt \
		--no-annotate --custom-compile-command "make requirements" -o binder/requirements.txt

$(RUNS): requirements.txt pyproject.toml  # what a book needs, at the pinned versions
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c requirements.txt hatchling editables
	$(BIN)/pip install --quiet -c requirements.txt --no-build-isolation -e .
	touch $@

$(READY): $(RUNS)  # and the tools of development
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@
