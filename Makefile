# Every target but `gazebo` first creates .venv, with the versions in constraints.txt.
BIN := .venv/bin
PIP := bin/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
INSTALLED := .venv/.installed
COMPILED := .venv/.compiled
SUITABLE := import sys, venv, ensurepip; sys.exit(not (3, 10) <= sys.version_info < (3, 14))
PYENV_ROOT ?= $(HOME)/.pyenv
CANDIDATES := python3 python python3.13 python3.12 python3.11 python3.10 "$(PYENV_ROOT)"/versions/3.1[0-3]*/bin/python
PYTHON ?= $(shell for p in $(CANDIDATES); do \
	"$$p" -c '$(SUITABLE)' 2>/dev/null && echo "$$p" && break; done)
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
GAZEBO := python=3.11 gz-sim=10.1.0 gz-transport-python gz-msgs-python gz-math-python sdformat-python

.PHONY: demo install gazebo notebook test test-airsim-client lint bench

# It compiles only what it needs itself, and so starts sooner.
demo: $(INSTALLED)
	@$(BIN)/tracking-drone demo

install: $(COMPILED)

gazebo: .gazebo/.installed

notebook: install
	$(BIN)/jupyter lab notebooks

test: install
	$(BIN)/python -m pytest -q -n 2 --dist loadfile --no-loadscope-reorder

# Each official client has an environment of its own: their old tornado would break Jupyter.
test-airsim-client: install .venv-airsim/.installed .venv-cosys/.installed
	$(BIN)/python -m pytest -q -k official_client

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: install .venv-peers/.installed
	$(BIN)/python benchmarks/speed.py

$(INSTALLED): pyproject.toml constraints.txt
	$(if $(PYTHON),,$(error Python 3.10 to 3.13 with venv is needed: get it from python.org or with 'uv python install 3.13'))
	"$(PYTHON)" -m venv .venv
	@echo "Installing TensorFlow and the rest. This takes a few minutes, once."
	.venv/$(PIP) -e ".[train,dev,notebook,onnx,cluster]"
	.venv/$(PIP) --no-deps tf-agents
	@touch $@

$(COMPILED): $(INSTALLED)
	@echo "Compiling what Follower, evaluate and train use. This takes about two minutes, once."
	$(BIN)/python -m tracking.experiments.precompile
	@touch $@

.gazebo/.installed:
	$(if $(CONDA),,$(error Gazebo comes from conda-forge: install micromamba, mamba or conda first))
	@echo "Installing Gazebo in .gazebo. This takes a few minutes and 3 GB, once."
	"$(CONDA)" create --yes --quiet --prefix "$(CURDIR)/.gazebo" --override-channels --channel conda-forge $(GAZEBO)
	@touch $@

# Its setup.py imports the package, hence the two steps.
.venv-airsim/.installed: constraints.txt Makefile | $(INSTALLED)
	$(BIN)/python -m venv .venv-airsim
	.venv-airsim/$(PIP) numpy scipy numba ai-edge-litert gymnasium filelock msgspec tomli tomli-w msgpack-rpc-python backports.ssl_match_hostname opencv-python-headless wheel setuptools
	.venv-airsim/$(PIP) --no-build-isolation --no-deps airsim==1.8.1
	@touch $@

.venv-cosys/.installed: Makefile | $(INSTALLED)
	$(BIN)/python -m venv .venv-cosys
	.venv-cosys/$(PIP) cosysairsim==3.5.0
	@touch $@

# Without constraints.txt: TF-Agents pins a typing-extensions that PyTorch refuses.
.venv-peers/.installed: benchmarks/peers.txt | $(INSTALLED)
	$(BIN)/python -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --disable-pip-version-check -r benchmarks/peers.txt
	@touch $@
