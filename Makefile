# Everything is installed into .venv, compiled and not editable: an editable install would run a stale extension.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements-dev.txt
SOURCES := pyproject.toml setup.py $(shell find edgeids trainer firmware-profiles -type f -not -name '*.pyc')
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test lint benchmark network forest lock

demo: .venv/installed
	@$(BIN)/edgeids replay examples/plant.pcap.gz

test: .venv/installed .venv/tools .venv/tflite-runtime
	$(BIN)/pytest

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy edgeids trainer/edgeids_trainer
	PYTHONPATH=trainer $(BIN)/lint-imports --no-cache

benchmark: .venv/installed .venv/tools
	$(BIN)/python benchmarks/compare.py

# These need root for the lab, and EDGEIDS_CORPUS for the public captures. See docs/training.md.
network forest: work/windows/windows.json
	$(BIN)/edgeids-train fit work/windows --recipe $@ --out edgeids/models/bundles/$@

work/windows/windows.json: trainer/recipes/windows.yaml edgeids/catalogue.py | .venv/installed .venv/tools
	$(BIN)/edgeids-train lab work/lab --plants 12
	$(BIN)/edgeids-train extract work/lab "$${EDGEIDS_CORPUS:?}/captures/manifest.tsv" --signed-only --out work/windows

lock:
	uv pip compile --quiet --universal --all-extras --python-version 3.10 --no-header --no-annotate \
		pyproject.toml --output-file requirements-dev.txt

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: $(SOURCES) | .venv/pyvenv.cfg
	@echo "Compiling and installing edgeids; this takes a minute or two."
	@rm -rf build
	@$(PIP) .
	@touch $@

# The last release under that name, which the int8 files must still run on. It has no wheel for Python 3.12 or later.
.venv/tflite-runtime: | .venv/pyvenv.cfg
	-$(BIN)/pip install --quiet --disable-pip-version-check --target $@ tflite-runtime==2.14.0 'numpy==1.26.*'

.venv/tools: requirements-dev.txt | .venv/pyvenv.cfg
	$(PIP) --requirement requirements-dev.txt
	@touch $@
