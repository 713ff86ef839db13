# OpenCC and lz4 have no wheels for Python 3.15 yet, so the version in .python-version is preferred.
PYTHON ?= $(or $(shell command -v python$$(cat .python-version)),python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test lint services services-stop soak bench tools

demo: .venv/fast.installed
	@$(BIN)/streamnb demo

test: tools
	$(BIN)/pytest $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# KAFKA_PORT and REDIS_PORT choose the ports.
services: .venv/fast.installed
	@$(BIN)/python -m tools start

services-stop: .venv/fast.installed
	@$(BIN)/python -m tools stop

soak: .venv/dev.installed
	$(BIN)/python -m tests.faults.soak $(ARGS)

bench: .venv/peers.installed
	$(BIN)/python -m benchmarks $(ARGS)

# The programs in tools/programs.py and the jars of Kafka, where they are missing.
tools: .venv/dev.installed
	@$(BIN)/python -m tools install

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("Install Python 3.14, and name it with PYTHON=.")'
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[fast,$*]'
	@touch $@
