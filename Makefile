# `make help` lists the targets that have a `##` comment. docs/development.md says more.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := build
# Cargo uses every core by itself, and two set-ups must not run at once.
.NOTPARALLEL:

TOOLS := build/tools
export PATH := $(CURDIR)/$(TOOLS)/bin:$(PATH)

RELEASE := $(abspath $(or $(CARGO_TARGET_DIR),target)/release)
EXAMPLES := $(patsubst c-examples/%.c,build/examples/%,$(wildcard c-examples/*.c))
C_WARNINGS := -Wall -Wextra -Wpedantic -Werror
CBINDGEN := cbindgen --quiet --config rebeca-ffi/cbindgen.toml rebeca-ffi
BARE_METAL_TARGETS := thumbv6m-none-eabi
CORE_FEATURES = $(filter-out default,$(shell \
	sed -n '/^\[features\]/,/^\[/s/^\([a-z0-9_-]*\) = .*/\1/p' rebeca-core/Cargo.toml))
SHELL_SCRIPTS = .ci/run $(shell \
	find . \( -name .git -o -name target -o -name build \) -prune -o -name '*.sh' -print)

# $(call cross_cargo,COMMAND,TARGET), in a rule that has need-TARGET.
# The host's RUSTFLAGS would replace the flags that say where the target is.
cross_cargo = env -u RUSTFLAGS cargo $(1) --locked --target $(2) --config $(TOOLS)/$(2).toml

.PHONY: help setup build header examples demo quick bench clean

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' $(MAKEFILE_LIST) | \
		awk -F '|' '{ printf "make %-8s %s\n", $$1, $$2 }'

setup: ## Install every missing tool
	@scripts/setup.sh

# A rule lists need-NAME for each tool that it uses, by its name in scripts/setup.sh.
need-%:
	@scripts/setup.sh $*

build: need-cc ## Build the release into target/release (the default)
	cargo build --locked --release -p rebeca-cli
	cargo rustc --locked --release -p rebeca-ffi --crate-type cdylib

header: need-cbindgen ## Write include/rebeca.h from rebeca-ffi
	$(CBINDGEN) --output include/rebeca.h

examples: $(EXAMPLES) ## Compile the C examples into build/examples

build/examples/%: c-examples/%.c build
	@mkdir -p $(@D)
	$(CC) -std=c99 -O2 $(C_WARNINGS) -Iinclude $< -o $@ -L$(RELEASE) -lrebeca -Wl,-rpath,$(RELEASE)

demo: examples ## Run a sensor and a monitor across three brokers
	@scripts/demo.sh $(RELEASE)/rebeca build/examples

quick: lint-format lint-clippy test-rust ## For daily use: formatting, clippy and the Rust tests

bench: need-cc ## Run the benchmarks, or those in WORKLOADS="matching loading ..."
	cargo build --locked --release -p rebeca-cli
	cargo run --locked --release -p rebeca-benches -- $(WORKLOADS)

clean: ## Remove what was built, and the tools in build/tools
	cargo clean
	rm -rf build

# --- Tests

TESTS := test-rust demo $(BARE_METAL_TARGETS:%=test-core-on-%)
.PHONY: test $(TESTS)

test: setup $(TESTS) ## Install what is missing, then run every test

test-rust: need-cc
	cargo test --locked --workspace

$(BARE_METAL_TARGETS:%=test-core-on-%): test-core-on-%: need-cc need-%
	$(call cross_cargo,build,$*) -p rebeca-core --no-default-features
	$(call cross_cargo,build,$*) -p rebeca-core --all-features

# --- Linters

LINTS := lint-format lint-clippy lint-features lint-docs lint-header lint-shell
.PHONY: lint $(LINTS)

lint: $(LINTS) ## Run every linter, with warnings as errors

lint-format: need-rustfmt
	cargo fmt --all --check

lint-clippy: need-cc need-clippy
	cargo clippy --locked --workspace --all-targets -- -D warnings

lint-features: need-cc need-clippy
	@for feature in '' $(CORE_FEATURES); do (set -x; \
		cargo clippy --locked -p rebeca-core --no-default-features --features "$$feature" -- -D warnings \
	); done

lint-docs: need-cc
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --workspace --no-deps

lint-header: need-cbindgen
	$(CBINDGEN) | diff -u include/rebeca.h - || { echo 'The header is stale: run make header.'; exit 1; }

lint-shell: need-shellcheck
	shellcheck $(SHELL_SCRIPTS)

include firmware.mk
