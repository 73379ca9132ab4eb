# Every target first creates .venv, with the versions in constraints.txt.
BIN := .venv/bin
INSTALLED := .venv/.installed
SUITABLE := import sys, venv, ensurepip; sys.exit(sys.version_info[:2] not in [(3, 11), (3, 10)])
PYENV_ROOT ?= $(HOME)/.pyenv
CANDIDATES := python3.11 python3.10 python3 python "$(PYENV_ROOT)"/versions/3.1[10]*/bin/python
PYTHON ?= $(shell for p in $(CANDIDATES); do \
	"$$p" -c '$(SUITABLE)' 2>/dev/null && echo "$$p" && break; done)

.PHONY: demo install test lint bench

demo: install
	@$(BIN)/tracking-drone demo

install: $(INSTALLED)

test: install
	$(BIN)/python -m pytest -q

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: install
	$(BIN)/python benchmarks/speed.py

$(INSTALLED): pyproject.toml constraints.txt
	$(if $(PYTHON),,$(error Python 3.11 or 3.10 with venv is needed: get it from python.org or with 'uv python install 3.11'))
	"$(PYTHON)" -m venv .venv
	@echo "Installing TensorFlow and the rest. This takes a few minutes, once."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	@touch $@
