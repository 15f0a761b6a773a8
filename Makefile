# Every target sets up the virtual environment that it needs. `make help` lists them.

PYTHON ?=#                 Python 3.11 or later to build the environment with (default: python3)
VENV ?= .venv#             where the environment lives
TORCH_INDEX ?=#            an index for torch alone, such as https://download.pytorch.org/whl/cpu

BIN = $(VENV)/bin
INSTALL = "$(or $(PYTHON),python3)" scripts/make_venv.py "$(VENV)" \
	--python "$(PYTHON)" --torch-index "$(TORCH_INDEX)"

.DEFAULT_GOAL := help
.PHONY: help setup setup-dev data lint test

help: ## List the targets and the variables
	@echo "Targets:"
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@echo "Variables, as in 'make setup PYTHON=python3.12':"
	@awk -F ' [?]=.*# +' '/^[A-Z_]+ [?]=.*# / { printf "  %-18s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

setup: ## Install nsdt, with LightGBM and EBM, at the versions of constraints.txt
	@$(INSTALL) peers

setup-dev:
	@$(INSTALL) dev peers

data: setup ## Fetch and check the datasets
	"$(BIN)/nsdt" data

lint: setup-dev ## Check style, types and the direction of imports
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

test: lint ## Lint, then run the tests
	"$(BIN)/python" -m pytest -n 2
