PYTHON ?= python3
BIN := .venv/bin
# pip otherwise picks the newest PyTorch, which on Linux is a CUDA build of several GB.
TORCH ?= torch==2.13.0
BUILD_INPUTS := pyproject.toml

.PHONY: demo office-demo test test-live test-offline descriptor comparer reader

demo: .venv/runtime-installed
	$(BIN)/counterd demo $(ARGS)

office-demo: .venv/runtime-installed
	$(BIN)/counterd office demo $(ARGS)

# The tests start hundreds of processes, and each would compile the source again where Python may not save that.
test: .venv/test-installed
	$(BIN)/python -m compileall -q counterd drivers models
	$(MAKE) --no-print-directory --output-sync -j2 test-live test-offline

test-live: .venv/test-installed
	$(BIN)/pytest -m 'not offline' $(ARGS)

# These start no paced machine, so they can run beside the others, on whatever time those leave.
test-offline: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice -n 19 $(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 nice -n 19 $(BIN)/pytest -m offline $(ARGS)

# pack-USD, pack-EUR, pack-KRW, pack-MXN, pack-XTS, pack-XTS-SORTER
pack-%: .venv/test-installed
	$(BIN)/python -m counterd.cli.rebuild $* $(ARGS)

descriptor comparer reader: .venv/test-installed
	$(BIN)/python -m counterd.cli.rebuild $@ $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime-installed: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test-installed: $(BUILD_INPUTS) | $(BIN)/python
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[train,bench,genicam,test]'
	touch $@ .venv/runtime-installed
