PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check
RUNTIME := .venv/.runtime
EVERYTHING := .venv/.everything

# For another pack: make bench PACK=folder RECORDS=file.jsonl
CASE := $(or $(GATE_TEST_DATA),../shared)/case-study
PACK ?= $(CASE)
RECORDS ?= $(if $(filter $(CASE) rules/servers,$(PACK)),$(CASE)/aws-mini.jsonl)
BY_HAND ?= $(if $(filter $(CASE),$(PACK)),loadtest.case_study:hand_written)$(if $(filter rules/servers,$(PACK)),loadtest.servers:hand_written)

.PHONY: demo test setup kafka lint docs lock bench

demo: $(RUNTIME)
	$(BIN)/gate demo

test: $(EVERYTHING)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

setup: $(EVERYTHING)

kafka: $(RUNTIME)
	$(BIN)/python -m tests.support.kafka

bench: $(EVERYTHING)
	$(BIN)/python -m loadtest.bench $(PACK) $(RECORDS) $(addprefix --by-hand ,$(BY_HAND)) $(OPTIONS)

lint: $(EVERYTHING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(EVERYTHING)
	$(BIN)/python -m docs.generate
	$(BIN)/python -m deploy.grafana.generate

$(RUNTIME): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit("gate needs Python 3.11 or later" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --constraint requirements.lock --editable .
	touch $@

$(EVERYTHING): $(RUNTIME)
	$(INSTALL) --constraint requirements.lock --editable '.[dev]'
	touch $@

# Pins the newest versions that pyproject.toml allows.
lock:
	$(PYTHON) -m venv --clear .venv
	$(INSTALL) --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > requirements.lock
