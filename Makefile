PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The folder of public corpora that docs/data.md describes.
RLNLG_DATA ?=

.PHONY: install demo test lint bench peers

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/rlnlg train editor --workdir runs/demo
	printf '%s\n' \
	  'My sister walk to to the station every morning.' \
	  'They are listening the radio now.' \
	  'Tom waited for bus the yesterday.' \
	  'We cooked a egg last night.' \
	  'The children are playing in the garden today.' \
	  | $(BIN)/rlnlg edit runs/demo --trace

test: install
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

peers: .venv-peers/.installed

.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers.txt
	touch $@

bench: install peers
	$(BIN)/python -m benchmarks --data '$(or $(RLNLG_DATA),../shared/data)' $(CASES)
