# The benchmarks, and the programs that they run. The Makefile includes this.

.PHONY: bench bench-docs run-benches plain-builds test-instructions instructions zenoh-library \
	build/bench/rebeca

# A file of JSON Lines for the workloads `rows` and `streams`.
export ROWS

BENCH := build/bench
BENCH_CC = $(CC) -std=c11 -O2 -g -D_GNU_SOURCE -pthread $(C_WARNINGS) -I$(if $(INSTALLED),$(INSTALLED)/)include
CLIENTS := benches/clients

# What a workload runs. Peers are installed and built only for the workloads that need them.
NEEDS_streams := $(addprefix $(BENCH)/,rebeca traffic-rebeca traffic-nats traffic-zenoh zenoh-router traffic-mosquitto)
NEEDS_tls := $(addprefix $(BENCH)/,rebeca traffic-rebeca traffic-nats) need-openssl
NEEDS_latency := $(NEEDS_streams)
NEEDS_selectors := $(BENCH)/rebeca $(BENCH)/traffic-rebeca need-activemq
NEEDS_scopes := $(addprefix $(BENCH)/,rebeca traffic-rebeca crowd)
NEEDS_connections := $(BENCH)/rebeca $(BENCH)/crowd
NEEDS_watching := $(NEEDS_scopes)
NEEDS_durable := $(addprefix $(BENCH)/,rebeca durable-rebeca durable-nats) need-activemq
NEEDS_command := $(BENCH)/rebeca
NEEDS_backlog := $(BENCH)/rebeca
NEEDS_a-tree := $(BENCH)/a-tree
NEEDS_ports := $(BENCH)/ports
NEEDS_plain := plain-builds
BENCH_NEEDS = $(foreach name,$(if $(WORKLOADS),$(WORKLOADS:%=NEEDS_%),$(filter NEEDS_%,$(.VARIABLES))),$($(name)))

# These only start other programs and wait, so alone they need no optimized build.
WAITING_WORKLOADS := streams tls latency selectors scopes connections watching durable ports
BENCH_PROFILE := $(if $(filter-out $(WAITING_WORKLOADS),$(or $(WORKLOADS),all)),release,dev)

bench: run-benches ## Run the benchmarks, or those in WORKLOADS="streams matching ..."
	$(if $(WORKLOADS),,@$(MAKE) bench-gateways)

bench-docs: BENCH_OPTIONS := --write docs/performance.md
bench-docs: run-benches ## The same, and write the figures and plots into docs/performance.md

run-benches: need-cc
	$(if $(strip $(BENCH_NEEDS)),@$(MAKE) -s $(sort $(BENCH_NEEDS)))
	cargo run --locked --profile $(BENCH_PROFILE) -p rebeca-benches -- $(BENCH_OPTIONS) $(WORKLOADS)

plain-builds: need-cc
	cargo build --locked --release -p rebeca-bench-plain && cp $(RELEASE)/plain{,-without}
	cargo build --locked --release -p rebeca-bench-plain --features all && cp $(RELEASE)/plain{,-with}

$(BENCH):
	mkdir -p $@

$(BENCH)/rebeca: command | $(BENCH)
	ln -sf $(COMMAND) $@

$(BENCH)/a-tree: $(wildcard benches/peers/a-tree/Cargo.* benches/peers/a-tree/src/*) | $(BENCH)
	cargo build --locked --release --manifest-path benches/peers/a-tree/Cargo.toml --target-dir $(TARGET_DIR)/a-tree
	ln -sf $(abspath $(TARGET_DIR))/a-tree/release/a-tree-peer $@

# --- Clients

# zenoh takes minutes to build. ZENOH=PATH names an archive that is there already.
LINK_ZENOH := $(or $(ZENOH),$(TARGET_DIR)/zenoh/release/libzenoh_peer.a) -lm -ldl

zenoh-library: need-cc
ifndef ZENOH
	cargo build --locked --release --manifest-path benches/peers/zenoh/Cargo.toml --target-dir $(TARGET_DIR)/zenoh
endif

$(BENCH)/zenoh-router: $(CLIENTS)/traffic/zenoh_router.c zenoh-library | $(BENCH)
	$(BENCH_CC) $< -o $@ $(LINK_ZENOH)

$(BENCH)/traffic-rebeca $(BENCH)/durable-rebeca: library
$(BENCH)/traffic-rebeca $(BENCH)/durable-rebeca: LINK_CLIENT = $(LINK_REBECA)
$(BENCH)/traffic-nats $(BENCH)/durable-nats: need-libnats need-nats
$(BENCH)/traffic-nats $(BENCH)/durable-nats: LINK_CLIENT = -lnats
$(BENCH)/traffic-zenoh: zenoh-library
$(BENCH)/traffic-zenoh: LINK_CLIENT = $(LINK_ZENOH)
$(BENCH)/traffic-mosquitto: need-libmosquitto need-mosquitto
$(BENCH)/traffic-mosquitto: LINK_CLIENT = -lmosquitto

TRAFFIC := $(addprefix $(CLIENTS)/traffic/,main.c messages.c rows.c stream.c round_trip.c)

$(BENCH)/traffic-%: $(CLIENTS)/traffic/%.c need-bridge | $(BENCH)
	$(BENCH_CC) $< $(TRAFFIC) -o $@ $(LINK_CLIENT) -ljansson

$(BENCH)/durable-%: $(CLIENTS)/durable_%.c | $(BENCH)
	$(BENCH_CC) $< -o $@ $(LINK_CLIENT)

$(BENCH)/crowd $(BENCH)/ports: $(BENCH)/%: $(CLIENTS)/%.c library | $(BENCH)
	$(BENCH_CC) $< -o $@ $(LINK_REBECA)

# --- Instruction counts

$(BENCH)/hot-paths: benches/instructions/hot_paths.c library need-valgrind | $(BENCH)
	$(BENCH_CC) $< -o $@ $(LINK_REBECA)

test-instructions: $(BENCH)/hot-paths ## Fail if a hot path takes more instructions than recorded
	benches/instructions/count.sh $<

instructions: $(BENCH)/hot-paths ## Record those counts
	benches/instructions/count.sh $< --record
