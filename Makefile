PYTHON ?= python3
VENV := .venv
RUN := $(VENV)/bin/python
INSTALL := -m pip install --quiet
# CPU=1 takes PyTorch's own build for CPUs, and so spares Linux about 2.7 GB of CUDA packages.
CPU_INDEX := https://download.pytorch.org/whl/cpu
EXAMPLES := sb3 torchrl rllib openspiel minari tianshou transformers trl
PYTHONS := 3.11 3.12 3.13 3.14
VERSIONS := $(PYTHONS) lowest
CHECKS := $(EXAMPLES) $(VERSIONS) package workflow slow

.PHONY: setup train test test-engine test-training soak gpu docs reference integration $(CHECKS:%=integration-%)

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
ifeq ($(CPU),1)
	$(RUN) $(INSTALL) --index-url $(CPU_INDEX) torch==2.13.0
else
	@echo "On Linux, PyTorch brings about 2.7 GB of CUDA packages. With no GPU, stop and add CPU=1."
endif
	$(RUN) $(INSTALL) --constraint constraints.txt --editable ".[dev]" torch==2.13.0
	touch $@

train: setup
	$(RUN) -m training.ppo $(ARGS)

# In two halves of about the same length, side by side, which each compile the engine once.
FIRST_HALF := tests/env tests/test_package.py tests/test_docs.py tests/test_site.py \
	tests/train/play tests/train/suite
test: setup
	$(MAKE) --no-print-directory -j 2 test-engine test-training

# Compiled code checks no bounds in use, so the engine's own tests run with the checks on.
test-engine:
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	$(VENV)/bin/lint-imports --no-cache
	NUMBA_BOUNDSCHECK=1 $(RUN) -m pytest -q $(FIRST_HALF)

test-training:
	$(RUN) -m pytest -q $(FIRST_HALF:%=--ignore %)

docs: setup
	$(RUN) -m sphinx --quiet --fail-on-warning --fresh-env $(ARGS) docs site
	@echo "Open site/index.html"

reference: setup
	$(RUN) -m tools.reference $(ARGS)

soak: setup
	$(RUN) -m tools.soak

DEVICE ?= cuda
gpu: setup
	$(RUN) -m pytest -q --gpu tests/env/batch/test_tensors.py tests/train/networks/test_devices.py
	$(RUN) -m training.benchmark --parts gpu
	$(RUN) -m tools.profile_training --device $(DEVICE)
	$(RUN) -m training.ppo --device $(DEVICE) $(ARGS)

integration: $(CHECKS:%=integration-%)

integration-slow: setup
	$(RUN) $(INSTALL) --no-deps "nvidia-cuda-nvcc==13.0.88; sys_platform == 'linux'"
	$(RUN) -m pytest -q -m slow --ignore tests/test_installs.py

integration-package: setup
	$(RUN) $(INSTALL) twine
	$(RUN) -m pytest -q -m slow tests/test_installs.py

integration-workflow:
	actionlint

$(VENV)/bin/uv: $(VENV)/.installed
	$(RUN) $(INSTALL) uv
	touch $@

# The tests on each Python with the newest libraries that we allow, and on the first with the oldest.
# uv takes an interpreter from the PATH, or downloads it.
integration-lowest: export UV_RESOLUTION := lowest-direct
$(VERSIONS:%=integration-%): integration-%: $(VENV)/bin/uv
	$< venv --quiet --clear --python $(subst lowest,$(firstword $(PYTHONS)),$*) $(VENV)-$*
	$< pip install --quiet --python $(VENV)-$* --editable ".[dev]"
	$(VENV)-$*/bin/python -m pytest -q $(ARGS)

# On a CPU, the full prompt takes ten times as long.
integration-transformers: FLAGS := --short --retries 0 --sets 2

# Each library gets an environment of its own, because their requirements disagree.
$(EXAMPLES:%=integration-%): integration-%:
	$(PYTHON) -m venv $(VENV)-$*
	$(VENV)-$*/bin/python $(INSTALL) . torch==2.13.0 --requirement examples/$*-requirements.txt
	$(VENV)-$*/bin/python examples/with_$*.py $(FLAGS)
