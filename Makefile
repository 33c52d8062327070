PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# Where this is set, each of the tests' many subprocesses would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install setup schemas demo demo-verify gpu-check test test-long lint docs

# The product alone, which is all that the demo needs.
install: .venv/.installed
# With the tools for development, torch among them.
setup: .venv/.installed-dev

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "reviewbot needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	@$(BIN)/python -m compileall -q reviewbot
	@touch $@

# Hydra's pytest plugin is left out: every job that a test starts would spend 0.2 s importing it.
.venv/.installed-dev: .venv/.installed
	$(PIP) --editable '.[dev]'
	@rm -f .venv/lib/*/site-packages/hydra_core-*.dist-info/entry_points.txt
	@touch $@

# GitHub's published schemas, to which the tests hold the fake GitHub. Needs npm.
schemas: build/schemas/rest.json build/schemas/webhooks.json

build/schemas/rest.json: PACKAGE := @octokit/openapi@24.0.0
build/schemas/webhooks.json: PACKAGE := @octokit/openapi-webhooks@12.1.0
# One file is taken from each archive. Installing them would unpack over 400 MB.
build/schemas/%.json: Makefile
	@rm -rf $@.part && mkdir -p $@.part
	npm pack --loglevel=error --pack-destination $@.part $(PACKAGE)
	@tar -xzOf $@.part/*.tgz package/generated/api.github.com.json > $@.part/schema
	@mv $@.part/schema $@ && rm -r $@.part

demo: install
	@rm -rf build/demo
	@$(BIN)/python fixtures/build.py fixtures/demo/core build/demo
	$(BIN)/reviewbot check --repo build/demo/repo --base main --head change --offline \
		--submodule-source build/demo/kernels --fail-on never

# $(call verify,CASE,OPTIONS) runs jobs on a change to the tiny trainer, with our torch.
# Its code is this repository's own, so it needs no sandbox.
verify = rm -rf build/$(1) && $(BIN)/python fixtures/build.py fixtures/demo/$(1) build/$(1) && \
	printf '\n=== %s\n\n' "$$(cat fixtures/demo/$(1)/description.md)" && \
	PATH="$(CURDIR)/$(BIN):$$PATH" reviewbot verify --repo build/$(1)/repo --base main --head change \
		--description fixtures/demo/$(1)/description.md --offline --no-sandbox $(2)

demo-verify: setup
	@$(call verify,refactor)
	@$(call verify,untested,--job tests --fail-on never)
	@$(call verify,numerics,--job loss --fail-on never)
	@$(call verify,forgets-gqa,--job flops --fail-on never)
	@$(call verify,slowdown,--job speed --fail-on never)
	@$(call verify,unaveraged,--fail-on never)

gpu-check: setup
	nvidia-smi --list-gpus
	$(BIN)/python -c 'import torch; assert torch.cuda.is_available(), "this torch sees no GPU"'
	@$(call verify,refactor,--config fixtures/demo/gpu.toml)

test: setup
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m "not long" $(PYTEST_OPTIONS)

test-long: setup
	$(BIN)/python -m pytest -q -n auto -m long $(PYTEST_OPTIONS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/reviewbot rules --format markdown > docs/rules.md
