# The fuzz targets. cargo-fuzz builds those in Rust, and clang the one of the gateways' C.

FUZZ_SECONDS ?= 600
FUZZ_DIR := build/fuzz
FUZZ_PACKAGES = $(BRIDGE_PACKAGES) libnats CycloneDDS
FUZZ_SANITIZE := address,undefined -fno-sanitize-recover=all
FUZZ_FLAGS = -O1 -g1 -fsanitize=fuzzer-no-link,$(FUZZ_SANITIZE) -Wall -Wextra -Werror -D_GNU_SOURCE \
	-I$(REBECA_INCLUDE) -Igateways/bridge $$(pkg-config --cflags $(FUZZ_PACKAGES)) -MMD -MP
FUZZ_OBJECTS := $(patsubst %,$(FUZZ_DIR)/objects/%.o,$(wildcard fuzz/targets/gateways/*.c \
	gateways/bridge/*.c gateways/bridge/*.cpp) $(addprefix gateways/nats/,narrow.c settings.c subjects.c) \
	$(addprefix gateways/dds/,descriptor.c from_sample.c to_sample.c type.c))

$(FUZZ_OBJECTS): | need-libfuzzer need-bridge need-libnats need-cyclonedds

$(FUZZ_DIR)/objects/%.c.o: %.c
	@mkdir -p $(@D)
	clang -std=gnu99 $(FUZZ_FLAGS) -c $< -o $@

$(FUZZ_DIR)/objects/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	clang++ -std=c++17 $(FUZZ_FLAGS) -O0 -c $< -o $@

-include $(FUZZ_OBJECTS:.o=.d)

$(FUZZ_DIR)/fuzz-gateways: $(FUZZ_OBJECTS) library
	clang++ -fsanitize=fuzzer,$(FUZZ_SANITIZE) -Wl,--wrap=bridge_config_secret -o $@ $(FUZZ_OBJECTS) \
		$$(pkg-config --libs $(FUZZ_PACKAGES)) $(LINK_REBECA)

.PHONY: fuzz
fuzz: $(if $(filter gateways,$(or $(FUZZ_TARGETS),gateways)),$(FUZZ_DIR)/fuzz-gateways)
fuzz: need-cc need-g++ need-openssl need-cargo-fuzz ## Run each fuzz target, or those in FUZZ_TARGETS, for FUZZ_SECONDS
	fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ_TARGETS)
