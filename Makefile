PYTHON ?= python3
NYU ?= data/nyu
BIN := .venv/bin
NO_GPU := make test-gpu needs a CUDA GPU, and torch finds none here. Nothing was tested.

# uv compiles nothing, so each of the tests' processes would otherwise compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-gpu

demo: .venv/installed
	$(BIN)/python tools/demo.py

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

# The CUDA tests, which include a short training in each precision, and then the benchmarks.
test-gpu: .venv/installed
	@$(BIN)/python -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "$(NO_GPU)")'
	$(BIN)/pytest -k cuda
	$(BIN)/python benchmarks/sampler.py
	$(BIN)/python benchmarks/inference.py
	@if [ -d "$(NYU)" ]; then $(BIN)/python benchmarks/training.py --data-root "$(NYU)"; \
	else echo 'The training benchmark was left out. It needs NYU: make test-gpu NYU=DIR'; fi

.venv/installed: pyproject.toml setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python .venv -e '.[dev]'
	touch $@
