STACK := e2e/stack
IMAGE ?= tailrace:dev
# Arguments for the benchmarks, such as BENCH='bulk --scale 0.1 --runs 1'.
BENCH ?=
ENGINE ?= $(firstword $(foreach engine,docker podman buildah,$(if $(shell command -v $(engine)),$(engine))))

.PHONY: help demo test test-full lint bench image suite suite-full
.NOTPARALLEL:

help:
	@echo 'make demo       start the stack, apply a pipeline, and show its events'
	@echo 'make test       lint, and run every test at small sizes'
	@echo 'make test-full  the same at full sizes, on every supported PostgreSQL'
	@echo 'make lint       rustfmt, clippy, cargo check, shellcheck and helm lint'
	@echo 'make bench      benchmark beside Debezium; writes target/bench.json'
	@echo 'make image      build the container image $(IMAGE)'

demo:
	@e2e/demo/run

lint:
	$(STACK) tools cargo fmt --all --check
	$(STACK) tools shellcheck --external-sources --check-sourced e2e/stack e2e/scripts/node e2e/demo/run .ci/run
	$(STACK) tools helm lint --strict helm/tailrace
	cargo clippy --workspace --all-targets --locked -- -D warnings
	cargo check --workspace --locked

test: export TAILRACE_PROFILE ?= dev
test: lint
	$(STACK) during up $(MAKE) suite

test-full: export TAILRACE_PROFILE ?= release
test-full: export TAILRACE_FULL := 1
test-full: lint
	$(STACK) during up $(MAKE) suite-full

# These two need a running stack, and test the binary that it installed.
suite suite-full: export TAILRACE_BIN = $(shell $(STACK) tools sh -c 'command -v tailrace')

# Most tests wait for a server more than they compute.
suite: export RUST_TEST_THREADS ?= 4
suite:
	$(STACK) cargo test --workspace --locked --no-fail-fast
	TAILRACE_PG_VERSION=14 $(STACK) test delivery::

suite-full:
	$(STACK) cargo test --workspace --locked --no-fail-fast
	for version in 14 15 16 17; do TAILRACE_PG_VERSION=$$version $(STACK) test || exit; done

# Loading the data takes longer than a quick test may wait.
bench: export TAILRACE_FULL := 1
bench:
	$(STACK) tools cargo build --release --locked --bin tailrace
	$(STACK) during servers $(STACK) cargo bench --workspace --locked --bench bench -- $(BENCH)

image:
	$(if $(ENGINE),,$(error No container engine found: install docker, podman or buildah))
	$(ENGINE) build -t $(IMAGE) $(IMAGE_FLAGS) .
