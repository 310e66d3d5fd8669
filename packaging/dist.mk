# Installing, the archives of a release, and their tests. See docs/reference/installing.md.

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DIST := build/dist
NATIVE := $(shell uname -m)
# The processors that `make dist` builds for, of LINUX_HOSTS.
HOSTS := $(NATIVE)
LINUX_HOSTS := x86_64 aarch64 armv7
OLDEST_GLIBC := 2.17

# For each host: Rust's name, the GNU toolchain's, and QEMU's.
rust.x86_64 := x86_64-unknown-linux-gnu
rust.aarch64 := aarch64-unknown-linux-gnu
rust.armv7 := armv7-unknown-linux-gnueabihf
gnu.x86_64 := x86_64-linux-gnu
gnu.aarch64 := aarch64-linux-gnu
gnu.armv7 := arm-linux-gnueabihf
qemu.x86_64 := qemu-x86_64
qemu.aarch64 := qemu-aarch64
qemu.armv7 := qemu-arm

# $(call foreign,HOST,TEXT) is that text, unless the host is this machine's processor.
foreign = $(if $(filter $(NATIVE),$(1)),,$(2))
# $(call host_tools,HOST) as prerequisites, and $(call host_environment,HOST) for a script.
host_tools = need-zig $(call foreign,$(1),need-$(gnu.$(1))-gcc need-qemu-user)
host_environment = $(call foreign,$(1),CROSS=$(gnu.$(1))- EMULATOR='$(qemu.$(1)) -L /usr/$(gnu.$(1))')
# $(call archive,HOST OR FIRMWARE TARGET)
archive = $(DIST)/rebeca-$(VERSION)-$(1)$(if $(rust.$(1)),-linux).tar.gz

.PHONY: install dist $(addprefix dist-,$(LINUX_HOSTS) $(TARGETS)) test-install test-firmware-dist \
	test-release test-cargo test-debian $(LINUX_HOSTS:%=test-dist-%)

install: command library ## Install the libraries, headers, command and gateways under PREFIX, and DESTDIR
	packaging/install.sh '$(INSTALL_ROOT)' "$$(rustc --print host-tuple)" $(RELEASE) $(COMMAND)
	@$(MAKE) install-gateways

dist: $(addprefix dist-,$(HOSTS) $(TARGETS)) ## Pack the archives for Linux on HOSTS, and for each firmware target, into build/dist

# $(call zig_cargo,HOST). Zig links against the symbols of an old glibc, and compiles the C of `ring`.
zig_cargo = cargo-zigbuild rustc --locked --release --target $(rust.$(1)).$(OLDEST_GLIBC)

$(LINUX_HOSTS:%=dist-%): dist-%: need-cc need-$$(rust.$$*) $$(call host_tools,$$*)
	$(call zig_cargo,$*) $(LIBRARY_OPTIONS)
	$(call zig_cargo,$*) -p rebeca-cli --bin rebeca
	rm -rf $(DIST)/work/$*
	$(call host_environment,$*) LINKER_LICENSE=$(TOOLS)/zig/LICENSE packaging/install.sh $(DIST)/work/$* $(rust.$*) \
		$(TARGET_DIR)/$(rust.$*)/release $(TARGET_DIR)/$(rust.$*)/release/rebeca
	@packaging/pack.sh $(DIST)/work/$* $(call archive,$*)

# $(call pack_firmware,TARGET,SETS,ARCHIVE). Each set's folder is whole, for those who copy only one.
define pack_firmware
rm -rf $(DIST)/work/$(1) && mkdir -p $(DIST)/work/$(1)/c-examples
for set in $(2); do \
	cp -R $(FIRMWARE)/lib/$$set/$(1) $(DIST)/work/$(1)/$$set; \
	packaging/licenses.sh $(DIST)/work/$(1)/$$set $(1) -p rebeca-ffi --no-default-features --features $${set//+/,}; \
done
cp -R c-examples/{firmware,plant} $(DIST)/work/$(1)/c-examples/
cp -R README.md LICENSE-* docs $(DIST)/work/$(1)/
@packaging/pack.sh $(DIST)/work/$(1) $(3)
endef

libraries_for = $(foreach set,$(SETS),$(call library,$(set),$(1)))

$(TARGETS:%=dist-%): dist-%: $$(call libraries_for,$$*)
	$(call pack_firmware,$*,$(SETS),$(call archive,$*))

# --- Tests, with what `make test` has built anyway

TESTED_TREE := $(or $(INSTALLED),build/installed)
INSTALL_TEST_TOOLS := need-g++ need-pkg-config need-cmake need-groff need-systemd-analyze

test-install: $(INSTALL_TEST_TOOLS)
	$(if $(INSTALLED),,@$(MAKE) install PREFIX=$(TESTED_TREE) DESTDIR=)
	rm -rf build/$@
	@packaging/pack.sh $(TESTED_TREE) build/$@/rebeca.tar.gz
	tests/install/run.sh build/$@/rebeca.tar.gz
	@# The README's command, staged so that the home folder stays as it is.
	@make() { command $(MAKE) "$$@" DESTDIR=build/$@/staged; }; eval "$$(tests/docs/snippet.sh README.md 'make install')"
	diff -r --no-dereference $(TESTED_TREE) "build/$@/staged$$HOME/.local"
	@# The same files whatever the place, so none of them names it.
	@$(MAKE) install PREFIX='/opt/a prefix' DESTDIR='build/$@/a stage'
	diff -r --no-dereference $(TESTED_TREE) 'build/$@/a stage/opt/a prefix'

test-firmware-dist: $(call library,device,thumbv7em-none-eabihf) debug-command need-cmake need-pkg-config
	$(call pack_firmware,thumbv7em-none-eabihf,device,build/$@/rebeca.tar.gz)
	tests/install/firmware.sh build/$@/rebeca.tar.gz $(DEBUG_REBECA)

# --- Tests that take too long for `make test`

test-release: test-cargo $(LINUX_HOSTS:%=test-dist-%) test-debian ## Before a release: test cargo's packages, every Linux archive, and a fresh Debian

test-cargo: need-cc need-git
	tests/release/cargo.sh $(TARGET_DIR)/$@

$(LINUX_HOSTS:%=test-dist-%): test-dist-%: dist-% command need-openssl $(INSTALL_TEST_TOOLS) need-old-glibc-%
	$(if $(call foreign,$*,yes),,tests/install/run.sh $(call archive,$*))
	$(call host_environment,$*) tests/release/linux.sh $(call archive,$*) $(COMMAND) \
		$(patsubst armv7-%,arm-%,$(subst -unknown,,$(rust.$*))) $(OLDEST_GLIBC) $(TOOLS)/glibc-$*

GOALS := demo test

test-debian: need-debootstrap need-git need-namespaces
	tests/release/debian.sh build/debian $(GOALS)
