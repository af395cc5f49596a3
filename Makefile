PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-browser course samples bench lint

demo: .venv/has-plots  ## train the digits CNN
	$(BIN)/python -m tinygrad_edu train cnn

test: .venv/has-test  ## tests that need a missing extra, such as PyTorch, are skipped
	$(BIN)/python -m pytest -q

test-browser: .venv/has-dev  ## build the site, run tests under Pyodide in Node, and drive it in Chromium
	$(BIN)/python -m pytest -q tests/browser

course: .venv/has-dev  ## train each solution to its target, and run each lesson in Jupyter
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 -m course tests/exercises

samples: .venv/has-dev  ## compare with PyTorch on the samples in its own test databases
	$(BIN)/python tests/pytorch/sample_suite.py

bench: .venv/has-bench  ## time everything beside PyTorch
	$(BIN)/python benchmarks/bench.py

# mypy must see the installed shape, in which nn/, optim/ and zoo/ are inside the package.
lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/python -m pip install -q --no-deps --target build/installed .
	cd build/installed && ../../$(BIN)/mypy --strict --cache-dir ../../.mypy_cache -p tinygrad_edu

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra that has been installed.
.venv/has-%: setup.cfg | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
