PYTHON ?= python$(shell cat .python-version)
VENV := .venv
BIN := $(VENV)/bin
PEERS := .venv-peers
INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint wheel bench matrix

demo: $(VENV)/installed
	$(BIN)/spinbp partition configs/random_tree.yaml --beta 1
	$(BIN)/spinbp groundstate configs/random_tree.yaml
	$(BIN)/spinbp sweep-beta configs/random_tree.yaml --from 0.1 --to 4 --steps 14
	@echo
	@echo "To put spinbp on the PATH of this shell, run:  source $(BIN)/activate"
	@echo "Then try:  spinbp sweep-beta configs/random_tree.yaml --plot sweep.png"

test: $(VENV)/dev
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4

lint: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --num-workers auto
	$(BIN)/lint-imports

wheel: $(VENV)/dev
	PYTHON=$(abspath $(BIN))/python .ci/check-install

bench: $(VENV)/dev $(PEERS)/installed
	$(BIN)/python -m benchmarks $(ROWS)

matrix: $(VENV)/dev
	$(BIN)/python -m benchmarks.matrix $(ROWS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable '.[plot,solvers]'
	touch $@

$(VENV)/dev: pyproject.toml | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable '.[dev]'
	touch $@

$(PEERS)/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python $(INSTALL) --requirement $<
	touch $@
