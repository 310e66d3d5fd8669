# The gateways. Each has gateways/NAME/NAME.mk, which
#  - adds NAME to GATEWAYS, and to INSTALLABLE_GATEWAYS if its middleware is present,
#  - has the targets gateway-NAME, install-gateway-NAME and bench-gateway-NAME,
#  - gives prepare-gateway-NAME what its tests need as prerequisites,
#  - and may set TEST_WRAPPER_NAME to a command that pytest runs under.
# c_gateway does the first for one in C, and writes the rules that build and install it.

GATEWAY_DIR := build/gateways
GATEWAYS :=
# It is expanded only where it is used, so that no other target asks pkg-config.
INSTALLABLE_GATEWAYS =

# The library that gateways are built and tested with.
REBECA_INCLUDE := $(if $(INSTALLED),$(abspath $(INSTALLED))/include,include)

# With SANITIZED=1, the C code runs under ASan and UBSan.
ifdef SANITIZED
GATEWAY_DIR := build/gateways-sanitized
GATEWAY_SANITIZE := $(SANITIZE)
endif
GATEWAY_FLAGS = -O2 -g -fPIC -pthread $(GATEWAY_SANITIZE) $(C_WARNINGS) -D_GNU_SOURCE \
	-I$(REBECA_INCLUDE) -Igateways/bridge

# $(call has_packages,PACKAGE...) is not empty if pkg-config knows them all, and the bridge's.
has_packages = $(shell pkg-config --exists $(BRIDGE_PACKAGES) $(1) 2>/dev/null && command -v $(CXX))
# $(call objects_of,FOLDER)
objects_of = $(patsubst gateways/%,$(GATEWAY_DIR)/%.o,$(wildcard gateways/$(1)/*.c gateways/$(1)/*.cpp))

BRIDGE_PACKAGES := tomlplusplus jansson
BRIDGE_OBJECTS := $(call objects_of,bridge)
BRIDGE_LIBS = $$(pkg-config --libs $(BRIDGE_PACKAGES)) -lstdc++ -lm
PACKAGE_FLAGS = $$(pkg-config --cflags $(BRIDGE_PACKAGES) $(PACKAGES))

$(GATEWAY_DIR)/%.c.o: gateways/%.c | need-bridge
	@mkdir -p $(@D)
	$(CC) -std=c99 $(GATEWAY_FLAGS) $(PACKAGE_FLAGS) -MMD -MP -c $< -o $@

# These do little work at run time, and take long to optimize.
$(GATEWAY_DIR)/%.cpp.o: gateways/%.cpp | need-bridge
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(GATEWAY_FLAGS) -O0 -g1 $(PACKAGE_FLAGS) -MMD -MP -c $< -o $@

-include $(wildcard $(GATEWAY_DIR)/*/*.d $(GATEWAY_DIR)/*/*/*.d)

# $(call link_gateway,OUTPUT,OBJECTS AND FLAGS) links with the bridge and the library.
link_gateway = $(CC) -pthread $(GATEWAY_SANITIZE) -o $(1) $(2) $(BRIDGE_OBJECTS) $(BRIDGE_LIBS) $(LINK_REBECA)
# $(call link_installed,PATH BELOW PREFIX,OBJECTS AND FLAGS) does so for a file one folder below PREFIX.
link_installed = mkdir -p '$(INSTALL_ROOT)/$(dir $(1))' && \
	$(CC) -pthread -s -o '$(INSTALL_ROOT)/$(1)' $(2) $(BRIDGE_OBJECTS) $(BRIDGE_LIBS) \
	-L'$(INSTALL_ROOT)/lib' -lrebeca -Wl,-rpath,'$$ORIGIN/../lib'

# For Java.
$(GATEWAY_DIR)/librebeca-bridge.so: $(BRIDGE_OBJECTS) library
	$(call link_gateway,$@,-shared)

# $(eval $(call c_gateway,NAME,PKG-CONFIG PACKAGES,NAME IN SETUP.SH)) builds gateways/NAME/*.c.
define c_gateway
GATEWAYS += $(1)
INSTALLABLE_GATEWAYS += $$(if $$(call has_packages,$(2)),$(1))
$(GATEWAY_DIR)/$(1)/%.o: PACKAGES := $(2)
$(call objects_of,$(1)): | need-$(3)
$(GATEWAY_DIR)/rebeca-$(1): $(call objects_of,$(1)) $(BRIDGE_OBJECTS) library
	$$(call link_gateway,$$@,$(call objects_of,$(1)) $$$$(pkg-config --libs $(2)))
gateway-$(1): $(GATEWAY_DIR)/rebeca-$(1)
install-gateway-$(1): $(call objects_of,$(1)) $(BRIDGE_OBJECTS)
	$$(call link_installed,bin/rebeca-$(1),$(call objects_of,$(1)) $$$$(pkg-config --libs $(2)))
endef

# What runs a script or the tests with gateways/testing.
GATEWAY_ENV = REBECA=$(COMMAND) GATEWAY_DIR=$(abspath $(GATEWAY_DIR)) \
	PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$(CURDIR)/gateways/testing
# $(call gateway_tests,NAME). ONLY=TEXT picks those whose names contain it.
gateway_tests = $(GATEWAY_ENV) $(TEST_WRAPPER_$(1)) pytest -c gateways/pytest.ini gateways/$(1) $(if $(ONLY),-k '$(ONLY)')

include $(wildcard gateways/*/*.mk)

.PHONY: gateways install-gateways test-gateways bench-gateways \
	$(foreach verb,gateway install-gateway test-gateway prepare-gateway bench-gateway,$(GATEWAYS:%=$(verb)-%))

gateways: $(GATEWAYS:%=gateway-%) ## Build the gateways into build/gateways

install-gateways:
	@for name in $(filter-out $(INSTALLABLE_GATEWAYS),$(GATEWAYS)); do \
		echo "rebeca-$$name is left out, for lack of its libraries. See docs/gateways.md."; \
	done
	$(if $(strip $(INSTALLABLE_GATEWAYS)),@$(MAKE) $(INSTALLABLE_GATEWAYS:%=install-gateway-%))

$(GATEWAYS:%=prepare-gateway-%): prepare-gateway-%: gateway-% command need-pytest

$(GATEWAYS:%=test-gateway-%): test-gateway-%: prepare-gateway-%
	$(call gateway_tests,$*)

# The suites mostly wait, so they run side by side.
test-gateways: $(GATEWAYS:%=prepare-gateway-%)
	@$(foreach name,$(GATEWAYS),$(call gateway_tests,$(name)) &>$(GATEWAY_DIR)/$(name).log & jobs+=($$!);) \
	status=0; for job in "$${jobs[@]}"; do wait $$job || status=1; done; \
	tail -n +1 $(GATEWAYS:%=$(GATEWAY_DIR)/%.log); exit $$status

bench-gateways: $(GATEWAYS:%=bench-gateway-%)
