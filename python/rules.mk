# The Python package in the build tree: after `make`, PYTHONPATH=build/python imports it.

VENV ?= .venv

.PHONY: python test-python lint-python

all: python
test: test-python

python: $(BUILD)/build.ninja
	@cmake --build $(BUILD) --target wilks_python wilks_command

$(VENV)/ready: python/requirements-dev.txt
	@tools/install-packages
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

test-python: python $(VENV)/ready
	PYTHONPATH=$(abspath $(BUILD))/python PATH=$(abspath $(BUILD)):"$$PATH" $(VENV)/bin/python -m pytest --quiet

lint-python: $(VENV)/ready
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
