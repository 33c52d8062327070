PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test lint docs

setup: .venv/.installed

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "reviewbot needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@$(BIN)/python -m compileall -q reviewbot
	@touch $@

demo: setup
	@rm -rf build/demo
	@$(BIN)/python fixtures/build.py fixtures/demo/core build/demo
	$(BIN)/reviewbot check --repo build/demo/repo --base main --head change --offline \
		--submodule-source build/demo/kernels --fail-on never

test: setup
	$(BIN)/python -m pytest -q -n auto

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/reviewbot rules --format markdown > docs/rules.md
