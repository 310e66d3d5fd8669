# `make help` lists the targets that have a `##` comment. docs/development.md says more.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := build
# Two set-ups must not run at once, nor two tests that go by the clock. See OVERLAP instead.
.NOTPARALLEL:

# OVERLAP FOREGROUND BACKGROUND... Only what does not go by the clock may be in the background.
OVERLAP := scripts/overlap.sh
MAKEFLAGS += --no-print-directory

TOOLS := build/tools
export PATH := $(CURDIR)/$(TOOLS)/bin:$(PATH)

PREFIX ?= /usr/local
# Not every shell expands the tilde of PREFIX=~/.local.
INSTALL_ROOT = $(DESTDIR)$(shell realpath --canonicalize-missing --no-symlinks '$(patsubst ~/%,$(HOME)/%,$(PREFIX))')

TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
RELEASE := $(TARGET_DIR)/release
EXAMPLES := $(patsubst c-examples/%.c,build/examples/%,$(wildcard c-examples/*.c))
C_WARNINGS := -Wall -Wextra -Wpedantic -Werror
# With INSTALLED=PREFIX, C programs link to the library there, and none is built for them.
LIBRARY_DIR := $(if $(INSTALLED),$(abspath $(INSTALLED))/lib,$(RELEASE))
# The command that is installed, and that the demos and the gateways' tests run.
COMMAND = $(if $(INSTALLED),$(abspath $(INSTALLED))/bin,$(RELEASE))/rebeca
LINK_REBECA := -L$(LIBRARY_DIR) -lrebeca -Wl,-rpath,$(LIBRARY_DIR)
PRINT_HEADER := cbindgen --quiet --config rebeca-ffi/cbindgen.toml rebeca-ffi | python3 -B scripts/header.py rebeca-ffi/src
BARE_METAL_TARGETS := thumbv6m-none-eabi
SHELL_SCRIPTS = .ci/run $(shell \
	find . \( -name .git -o -name target -o -name build \) -prune -o -name '*.sh' -print)

# $(call features_of,CRATE)
features_of = $(filter-out default,$(shell \
	sed -n '/^\[features\]/,/^\[/s/^\([a-z0-9_-]*\) = .*/\1/p' $(1)/Cargo.toml))

# $(call cross_cargo,COMMAND,TARGET), in a rule that has need-TARGET.
# The host's RUSTFLAGS would replace the flags that say where the target is.
cross_cargo = env -u RUSTFLAGS cargo $(1) --locked --target $(2) --config $(TOOLS)/$(2).toml

.PHONY: help setup build command library header examples demo demo-components quick soak experiments clean

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' $(MAKEFILE_LIST) | \
		awk -F '|' '{ printf "make %-11s %s\n", $$1, $$2 }'

setup: ## Install every missing tool
	@scripts/setup.sh

# A rule lists need-NAME for each tool that it uses, by its name in scripts/setup.sh.
need-%:
	@scripts/setup.sh $*

build: command library ## Build the release into target/release (the default)

command: need-cc
ifeq ($(COMMAND),$(RELEASE)/rebeca)
	cargo build --locked --release -p rebeca-cli
endif

# The ABI never breaks, so the SONAME stays.
SONAME := librebeca.so.0
LINK_ON_Linux := -C link-arg=-Wl,-soname,$(SONAME)
LIBRARY_OPTIONS := -p rebeca-ffi --crate-type cdylib,staticlib -- $(LINK_ON_$(shell uname))

library: need-cc
ifndef INSTALLED
	cargo rustc --locked --release $(LIBRARY_OPTIONS)
	@ln -sf librebeca.so $(RELEASE)/$(SONAME)
endif

header: need-cbindgen need-python3 ## Write include/rebeca.h from rebeca-ffi
	@mkdir -p build
	$(PRINT_HEADER) >build/rebeca.h.new && mv build/rebeca.h.new include/rebeca.h

examples: $(EXAMPLES) ## Compile the C examples into build/examples

build/examples/%: c-examples/%.c library
	@mkdir -p $(@D)
	$(CC) -std=c99 -O2 $(C_WARNINGS) -Iinclude $< -o $@ $(LINK_REBECA)

demo: command examples ## Run a sensor and a monitor across three brokers
	@scripts/demo.sh $(COMMAND) build/examples

build/plant: $(wildcard c-examples/plant/*.[ch]) library
	$(CC) -std=c99 -O2 $(C_WARNINGS) -Iinclude $(filter %.c,$^) -o $@ $(LINK_REBECA)

demo-components: build/plant build/firmware/mps2-an385/plant.elf ## Run a plant's components in one process, on three brokers, and with a board
	@scripts/demo-components.sh $^

quick: lint-format lint-clippy test-rust ## For daily use: formatting, clippy and the Rust tests

# Far from the seeds of `make test`, and others each time.
SEEDS ?= $(shell now=$$(date +%s); echo $${now}000..$$((now + 2))000)

soak: need-cc ## Run the random tests with 2,000 new seeds, or with SEEDS=FIRST..END
	SEEDS=$(SEEDS) cargo test --locked --workspace --test seeds -- --nocapture --test-threads 1
	SEEDS=$(SEEDS) cargo test --locked --workspace --test network -- model::runs:: sessions::model:: patterns::random:: concepts::model:: seeded:: under_churn

# SIM_OPTIONS go to `rebeca sim`, as in SIM_OPTIONS='--set repeats=1'.
experiments: command ## Run the thesis's five experiments, and redraw the plots in docs/reference/experiments
	for file in rebeca-sim/experiments/*.toml; do \
		name=$$(basename $$file .toml); \
		$(COMMAND) sim $$file --out build/experiments/$$name $(SIM_OPTIONS); \
		mkdir -p docs/reference/experiments/$$name; \
		cp build/experiments/$$name/{*.svg,runs.csv} docs/reference/experiments/$$name; \
	done

clean: ## Remove what was built, and the tools in build/tools
	cargo clean
	rm -rf build

# --- Tests

DEBUG_TESTS := test-layers test-rust
RELEASE_TESTS := test-c test-c-sanitized test-memory-macro-on-host demo test-demo-sanitized test-install \
	test-windows test-cpp test-compatibility test-instructions test-gateways test-docs test-observers
BOARD_TESTS := test-firmware demo-components demo-gateways
# None of these goes by the clock.
BACKGROUND_TESTS := test-lesser-builds \
	$(BARE_METAL_TARGETS:%=test-core-on-%) $(BARE_METAL_TARGETS:%=test-ffi-on-%)
.PHONY: test clocked-tests release-tests rust-tests $(DEBUG_TESTS) $(RELEASE_TESTS) $(BOARD_TESTS) $(BACKGROUND_TESTS)

# MEANWHILE names further targets for the background, and AFTERWARDS a command for the foreground. The
# background builds in a folder of its own, since Cargo lets only one build into each.
test: need-cc ## Install what is missing, then run every test
	@$(OVERLAP) '$(MAKE) setup' '$(MAKE) rust-tests'
	@$(OVERLAP) '$(MAKE) clocked-tests' \
		'CARGO_TARGET_DIR=$(TARGET_DIR)/background $(MAKE) $(BACKGROUND_TESTS) $(MEANWHILE)'

# The release's library goes with the tests' command, which has its assertions and is built already.
TESTED_COMMAND = COMMAND=$(DEBUG_REBECA)
clocked-tests:
	@$(OVERLAP) '$(MAKE) $(DEBUG_TESTS)' '$(MAKE) install PREFIX=build/installed DESTDIR= $(TESTED_COMMAND)'
	@$(OVERLAP) '$(MAKE) release-tests INSTALLED=build/installed $(TESTED_COMMAND)' '$(MAKE) tested-archives'
	@$(MAKE) $(BOARD_TESTS) INSTALLED=build/installed $(TESTED_COMMAND)

release-tests: $(RELEASE_TESTS)
	$(AFTERWARDS)

TEST_WORKSPACE := cargo test --locked --workspace --no-fail-fast --features rebeca-core/tampering

rust-tests: need-cc
	$(TEST_WORKSPACE) --no-run

test-layers: need-python3
	python3 -B tests/layers.py

test-rust: need-cc need-openssl need-graphviz need-python3
	$(TEST_WORKSPACE)

# For builds that run too little to repay the optimizer.
UNOPTIMIZED := --config profile.dev.package.rebeca-core.opt-level=0
TEST_CORE_WITH := cargo test --locked $(UNOPTIMIZED) -p rebeca-core --no-default-features --features

test-lesser-builds: need-cc
	$(TEST_CORE_WITH) arithmetic --test lesser_builds
	$(TEST_CORE_WITH) device --test lesser_builds
	$(TEST_CORE_WITH) router,printer,merging,plugins --test network -- \
		acknowledgement:: covering:: demand:: links:: pools::

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
TEST_CC = $(CC) -std=c99 -g -O1 $(C_WARNINGS) -Iinclude

# ONLY=TEXT picks the tests whose names contain it.
test-c-sanitized: TEST_CC += $(SANITIZE)
test-c test-c-sanitized: library need-openssl
	@mkdir -p build/$@
	$(TEST_CC) -D_GNU_SOURCE -pthread tests/c/*.c tests/c/support/*.c -o build/$@/linked $(LINK_REBECA)
	$(TEST_CC) -D_GNU_SOURCE -pthread tests/c/unlinked/*.c tests/c/support/{check,process}.c \
		-o build/$@/unlinked -DLIBRARY='"$(LIBRARY_DIR)/librebeca.so"' -ldl
	build/$@/linked $(ONLY)
	$(if $(ONLY),,build/$@/unlinked)
	tests/symbols.sh calls build/$@/linked

test-demo-sanitized: build need-sqlite
	@mkdir -p build/$@
	for name in $(notdir $(EXAMPLES)); do \
		$(TEST_CC) $(SANITIZE) c-examples/$$name.c -o build/$@/$$name $(LINK_REBECA); \
	done
	$(TEST_CC) $(SANITIZE) c-examples/sqlite/ledger.c -o build/$@/ledger $(LINK_REBECA) -lsqlite3
	@# The demo does not look at how the programs that it stops end, so reports go to files.
	rm -f build/$@/report.*
	export {A,UB}SAN_OPTIONS=log_path=build/$@/report; \
		scripts/demo.sh $(COMMAND) build/$@ >/dev/null; \
		tests/examples.sh $(COMMAND) build/$@
	! grep -s '' build/$@/report.*

test-windows: command need-python3
	python3 -B tests/windows.py $(COMMAND)

# ONLY=TEXT picks the tests whose names contain it.
test-observers: command need-pytest need-namespaces need-prometheus need-tshark
	$(GATEWAY_ENV) gateways/dds/tests/isolate.sh pytest -c gateways/pytest.ini tests/observers $(if $(ONLY),-k '$(ONLY)')

test-cpp: library need-g++ need-clang++ need-arm-none-eabi-g++
	tests/cpp/run.sh build/$@ $(LINK_REBECA)

test-compatibility: build need-abigail need-python3 need-g++ need-openssl need-qemu need-arm-none-eabi-gcc need-riscv64-unknown-elf-gcc
	tests/compatibility/run.sh $(COMMAND) $(LIBRARY_DIR) build/$@

.PHONY: baseline
baseline: build need-abigail need-python3 $(patsubst %,build/firmware/%.elf,mps2-an385/device mps2-an385/router microbit/device) ## Record what this version promises, for every later one to be tested against
	tests/compatibility/freeze.sh $(COMMAND) $(LIBRARY_DIR) build/firmware

# ONLY=TEXT picks the pages whose paths contain it. The firmware's snippets need the header with the memory macros.
test-docs: command library gateways test-memory-macro-on-host \
		$(addprefix need-,python3 namespaces g++ cmake pkg-config openssl jq curl mosquitto nats)
	python3 -B tests/docs/run.py $(COMMAND) $(LIBRARY_DIR) --header $(HOST_WORK)/rebeca.h \
		--gateways $(GATEWAY_DIR) --only '$(ONLY)'

$(BARE_METAL_TARGETS:%=test-ffi-on-%): test-ffi-on-%: need-cc need-%
	for features in '' 'wildcards parser covering'; do \
		$(call cross_cargo,rustc,$*) $(UNOPTIMIZED) -p rebeca-ffi --crate-type staticlib \
			--no-default-features --features "$$features"; \
		tests/symbols.sh firmware $(TARGET_DIR)/$*/debug/librebeca.a $$features; \
	done

$(BARE_METAL_TARGETS:%=test-core-on-%): test-core-on-%: need-cc need-%
	$(call cross_cargo,build,$*) $(UNOPTIMIZED) -p rebeca-core --no-default-features
	$(call cross_cargo,build,$*) $(UNOPTIMIZED) -p rebeca-core --all-features

# --- Linters

LINTS := lint-format lint-clippy lint-features lint-docs lint-rust-api lint-header lint-licenses lint-shell lint-python \
	lint-lua
.PHONY: lint $(LINTS)

lint: $(LINTS) ## Run every linter, with warnings as errors

lint-format: need-rustfmt
	cargo fmt --all --check
	cargo fmt --manifest-path fuzz/Cargo.toml --check

lint-clippy: need-cc need-clippy
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --workspace --test firmware -- -D warnings
	cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir $(TARGET_DIR) \
		--no-default-features --features host -- -D warnings

lint-features: lint-features-of-rebeca-core lint-features-of-rebeca-store lint-features-of-rebeca-host lint-features-of-rebeca-ffi

lint-features-of-%: need-cc need-clippy
	@for feature in '' $(call features_of,$*); do (set -x; \
		cargo clippy --locked -p $* --no-default-features --features "$$feature" -- -D warnings \
	); done

lint-docs: need-cc
	RUSTDOCFLAGS='-D warnings' cargo doc --locked --workspace --no-deps

RUST_API := python3 -B tests/compatibility/rust_api.py $(TARGET_DIR)/doc

lint-rust-api: lint-docs need-python3
	$(RUST_API) tests/compatibility/rust-api.txt

.PHONY: rust-api
rust-api: lint-docs need-python3 ## Record what the Rust crates promise
	$(RUST_API) >tests/compatibility/rust-api.txt

lint-header: need-cbindgen need-python3
	$(PRINT_HEADER) | diff -u include/rebeca.h - || { echo 'The header is stale: run make header.'; exit 1; }

lint-licenses: need-cargo-deny
	cargo deny --locked check --deny warnings licenses

lint-shell: need-shellcheck
	shellcheck --external-sources $(SHELL_SCRIPTS)

lint-lua: need-luacheck
	luacheck --quiet --config tools/wireshark/.luacheckrc tools/wireshark

lint-python: need-ruff need-mypy
	ruff check --no-cache .
	mypy --cache-dir build/mypy --check-untyped-defs scripts tests/layers.py tests/windows.py tests/compatibility \
		$(wildcard gateways/testing/*.py)
	mypy --cache-dir build/mypy --check-untyped-defs tests/docs
	for script in $(wildcard gateways/*/bench/*.py gateways/demo/*.py); do \
		MYPYPATH=gateways/testing:$${script%/bench/*}/tests mypy --cache-dir build/mypy --check-untyped-defs $$script; \
	done

include firmware.mk
include packaging/dist.mk
include gateways/gateways.mk
include benches/benches.mk
include fuzz/fuzz.mk
