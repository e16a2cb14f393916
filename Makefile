PYTHON ?= python3
BIN := .venv/bin
# pip otherwise picks the newest PyTorch, which on Linux is a CUDA build of several GB.
TORCH ?= torch==2.13.0
BUILD_INPUTS := pyproject.toml $(wildcard counterd/kernels/*)

.PHONY: demo test lint pytest descriptor reader

demo: .venv/runtime-installed
	$(BIN)/counterd demo $(ARGS)

test: .venv/test-installed
	$(MAKE) --no-print-directory -j2 lint pytest

lint: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: .venv/test-installed
	$(BIN)/pytest $(ARGS)

# pack-USD, pack-EUR, pack-KRW, pack-XTS
pack-%: .venv/test-installed
	$(BIN)/python -m counterd.cli.rebuild $* $(ARGS)

descriptor reader: .venv/test-installed
	$(BIN)/python -m counterd.cli.rebuild $@ $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime-installed: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test-installed: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[train,genicam,test]'
	touch $@ .venv/runtime-installed
