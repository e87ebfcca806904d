# Needs Python 3.11 to 3.15, make and a package manager. `make help` lists the targets.

BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadfile
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help run test lint test-pythons test-heavy test-postgres-18 test-pgbouncer
.PHONY: soak generate lock tools postgres

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-17s %s\n", $$1, $$2 }' Makefile
	@echo 'ARGS="..." passes options to serve or pytest. PYTHON=... picks the interpreter.'

run: postgres ## Install what is missing and serve; Ctrl-C stops everything
	@exec $(BIN)/fleetledger serve $(ARGS)

test: lint tools ## Run every check, then the test suite
	$(PYTEST) $(ARGS)

lint: .venv/.installed-dev ## Check style, types, layers, protos and generated files
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/buf lint protos
	scripts/check_breaking.sh
	scripts/generate.sh --check

test-pythons: tools ## Run the transport and SDK tests on every other supported Python
	scripts/test_pythons.sh $(ARGS)

test-heavy: tools ## Run the tests that need Kubernetes, S3, C#, C++ or Go (needs micromamba and apt)
	@scripts/install_tools.sh chromium etcd kube-apiserver dotnet grpc-cpp go grpc-go weed
	$(BIN)/pytest tests/heavy $(ARGS)

test-postgres-18: tools ## Run the test suite on PostgreSQL 18 (needs micromamba)
	FLEETLEDGER_PG_BINDIR="$(CURDIR)/.tools/postgresql-18/bin" $(PYTEST) $(ARGS)

test-pgbouncer: tools ## Run the API tests through PgBouncer in transaction mode
	FLEETLEDGER_TEST_PGBOUNCER=1 $(PYTEST) tests/api tests/model $(ARGS)

soak: tools ## Run the long fault tests
	$(BIN)/pytest tests/faults --soak $(ARGS)

generate: .venv/.installed-dev ## Rewrite the gRPC stubs and the other generated files
	scripts/generate.sh

lock: ## Pin the newest allowed version of every Python package in constraints.txt
	scripts/install_python.sh lock

tools: .venv/.installed-dev ## Install PostgreSQL and the programs that tests drive
	@scripts/install_postgres.sh
	@scripts/install_tools.sh

postgres: .venv/.installed
	@test -n "$$FLEETLEDGER_DATABASE_URL" || scripts/install_postgres.sh

.venv/.installed: pyproject.toml constraints.txt
	@scripts/install_python.sh run
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt
	@scripts/install_python.sh dev
	@touch $@ .venv/.installed
