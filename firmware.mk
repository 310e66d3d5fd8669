# The archives for microcontrollers, the example images, and their size. See docs/firmware.md.

include c-examples/firmware/targets.mk

TARGETS := thumbv6m-none-eabi thumbv7m-none-eabi thumbv7em-none-eabi thumbv7em-none-eabihf \
	riscv32imac-unknown-none-elf
# Each is a Cargo feature of rebeca-ffi, or several joined by +, as in device+parser.
SETS := device router

FIRMWARE := build/firmware
DEBUG_REBECA := $(TARGET_DIR)/debug/rebeca
# Where each target's code can run.
board.thumbv6m-none-eabi := microbit
board.thumbv7m-none-eabi := mps2-an385
board.thumbv7em-none-eabi := mps2-an386
board.thumbv7em-none-eabihf := mps2-an386
board.riscv32imac-unknown-none-elf := virt

# $(call library,SET,TARGET)
library = $(addprefix $(FIRMWARE)/lib/$(1)/$(2)/,librebeca.a rebeca.h rebeca.hpp \
	rebeca.pc rebeca.cmake rebeca-config.cmake rebeca-config-version.cmake)
# $(call image,BOARD,APP,SET,TARGET), followed by more variables for the examples' Makefile
image = $(MAKE) -s -C c-examples/firmware BOARD=$(1) APP=$(2) TARGET=$(4) REBECA=$(DEBUG_REBECA) \
	REBECA_LIB=../../$(FIRMWARE)/lib/$(3)/$(4)
# $(call run,BOARD,IMAGE [QEMU OPTION]...), to its end. The MPS2's network card is left unconnected.
run = timeout 120 c-examples/firmware/emulate.sh $(1) $(2) </dev/null 2> >(grep -v 'has no peer' >&2)

.PHONY: firmware firmware-examples demo-firmware footprint footprint-docs debug-command FORCE
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

firmware: $(foreach set,$(SETS),$(foreach target,$(TARGETS),$(call library,$(set),$(target)))) ## Build librebeca.a for microcontrollers into build/firmware/lib

# --- Archives. Here the stem is SET/TARGET.

CARGO_ARCHIVE = $(TARGET_DIR)/$(*F)/firmware/librebeca.a
STRING_CALLS := $(foreach name,memcpy memmove memset memcmp strlen,$(name)=private_$(name)) \
	$(foreach name,memcpy memmove,$(foreach align,_ 4_ 8_,__aeabi_$(name)$(align:_=)=private_$(name))) \
	$(foreach name,memset memclr,$(foreach align,_ 4_ 8_,__aeabi_$(name)$(align:_=)=private_aeabi_$(name)))

# Only the library's own object is kept. The rest of what Cargo packs would replace the firmware's
# memcpy and libgcc's arithmetic.
$(FIRMWARE)/work/%/rust.o: FORCE | need-cc need-$$(*F) need-$$(cross.$$(*F))gcc
	$(call cross_cargo,rustc,$(*F)) --quiet --profile firmware -p rebeca-ffi --crate-type staticlib \
		--no-default-features --features $(subst +, --features ,$(*D))
	@mkdir -p $(@D)
	@$(cross.$(*F))ar p $(CARGO_ARCHIVE) "$$($(cross.$(*F))ar t $(CARGO_ARCHIVE) | grep '^rebeca[-.]')" >$@.new
	@cmp -s $@.new $@ || cp $@.new $@

# Without its attributes, so that the archive says nothing about the size of enums or wchar_t.
$(FIRMWARE)/work/%/string_calls.o: rebeca-ffi/firmware/string_calls.c | $(FIRMWARE)/work/%/rust.o
	@$(cross.$(*F))gcc $(flags.$(*F)) -Os $(C_WARNINGS) -ffreestanding -ffunction-sections -c $< -o $@
	@$(cross.$(*F))objcopy -R .ARM.attributes -R .riscv.attributes -R .comment -R .note.GNU-stack $@

# Nothing unwinds, and the tables for it would pull in libgcc's unwinder. objcopy gives one new
# name to one symbol at a time.
$(FIRMWARE)/lib/%/librebeca.a: $(FIRMWARE)/work/%/rust.o $(FIRMWARE)/work/%/string_calls.o firmware.mk
	@mkdir -p $(@D) && rm -f $@
	@$(cross.$(*F))objcopy -R '*.ARM.exidx*' -R '*.eh_frame' -R '.llvm*' -R .riscv.attributes -R .note.GNU-stack $< $(<D)/renamed.o
	@for pair in $(STRING_CALLS); do $(cross.$(*F))objcopy --redefine-sym $$pair $(<D)/renamed.o; done
	@$(cross.$(*F))gcc $(flags.$(*F)) -nostdlib -r -Wl,--unique $(<D)/{renamed,string_calls}.o -o $(<D)/rebeca.o
	@$(cross.$(*F))objcopy --wildcard --keep-global-symbol='rebeca_*' $(<D)/rebeca.o
	$(cross.$(*F))ar rcsD $@ $(<D)/rebeca.o

# include/rebeca.h, behind the list of the features that Cargo resolves the set to.
$(FIRMWARE)/work/%/rebeca.h: include/rebeca.h $(FIRMWARE)/lib/%/librebeca.a
	@{ echo '/* For the archive beside this file: $*. */'; echo '#define REBECA_FEATURES'; \
		cargo tree --locked -p rebeca-ffi --depth 0 --format '{f}' --no-default-features \
			--features $(subst +, --features ,$(*D)) | \
			tr 'a-z,-' 'A-Z\n_' | sed 's/^/#define REBECA_HAS_/'; \
		echo; cat $<; } >$@

LIMITS = $(shell sed -n \
	'/struct rebeca_limits_t {/,/^}/{/ size;/d;s/^ *uint32_t \(.*\);/\1/p}' include/rebeca.h)
LIMIT_NAMES = -D'LIMIT_NAMES(each)=$(foreach name,$(LIMITS),each($(name)))'

$(FIRMWARE)/lib/%/rebeca.h: $(FIRMWARE)/work/%/rebeca.h rebeca-ffi/firmware/print_memory_macros.c | need-qemu
	@cp $(@D)/librebeca.a $(<D)/
	@$(call image,$(board.$(*F)),macros,$(*D),$(*F)) REBECA_LIB=../../$(<D) OUT=../../$(<D) \
		MAIN=../../rebeca-ffi/firmware/print_memory_macros.c CFLAGS="$(LIMIT_NAMES) $(SWITCHES)"
	@$(call run,$(board.$(*F)),$(<D)/macros.elf) | cat $< - >$@ || { tail -n 1 $@; exit 1; }

$(FIRMWARE)/lib/%/rebeca.hpp: include/rebeca.hpp
	@mkdir -p $(@D) && cp $< $@

fill_in = mkdir -p $(@D) && sed 's/@VERSION@/$(VERSION)/' $< >$@

$(FIRMWARE)/lib/%/rebeca.pc: rebeca-ffi/firmware/rebeca.pc Cargo.toml
	@$(fill_in)

$(FIRMWARE)/lib/%/rebeca.cmake: rebeca-ffi/firmware/rebeca.cmake
	@$(fill_in)

$(FIRMWARE)/lib/%/rebeca-config.cmake: rebeca-ffi/firmware/rebeca-config.cmake
	@$(fill_in)

$(FIRMWARE)/lib/%/rebeca-config-version.cmake: packaging/rebeca-config-version.cmake Cargo.toml
	@$(fill_in)

# --- Images. Here the stem is BOARD/APP.

IMAGES := $(patsubst %,$(FIRMWARE)/%.elf,mps2-an385/router mps2-an385/door mps2-an385/plant microbit/logger microbit/valve $(addsuffix /device,microbit mps2-an385 mps2-an386 virt))
set_of = $(or $(set.$(notdir $(1))),device)

firmware-examples: $(IMAGES) ## Build the example images into build/firmware/BOARD

# Naming a test gives each crate the features that it has in `cargo test`, so both share one build.
debug-command: need-cc
	cargo build --locked --quiet --workspace --bin rebeca --test firmware

$(IMAGES): $(FIRMWARE)/%.elf: $$(call library,$$(call set_of,$$*),$$(target.$$(*D))) debug-command
	@$(call image,$(*D),$(*F),$(call set_of,$*),$(target.$(*D)))

$(FIRMWARE)/mps2-an385/freertos.elf: $(call library,device,thumbv7m-none-eabi) debug-command need-freertos
	@$(call image,mps2-an385,freertos,device,thumbv7m-none-eabi) FREERTOS=../../$(TOOLS)/FreeRTOS-Kernel

demo-firmware: $(patsubst %,$(FIRMWARE)/%.elf,mps2-an385/device mps2-an385/router microbit/device) ## Run a sensor and a router in QEMU, linked to `rebeca run`
	@scripts/demo-firmware.sh $(DEBUG_REBECA) $(FIRMWARE)

# --- Footprint. Here the stem is the set.

M3 := $(FIRMWARE)/mps2-an385
MEASURED := $(foreach set,device router,$(M3)/$(set).elf $(M3)/measure-$(set).txt) \
	$(patsubst %,$(FIRMWARE)/microbit/%.elf,device logger valve) need-python3

$(M3)/hot.h: debug-command
	@mkdir -p $(@D) && $(DEBUG_REBECA) compile --name hot 'temp > 30' >$@

$(M3)/measure-%.txt: $$(call library,$$*,thumbv7m-none-eabi) $(M3)/hot.h
	@$(call image,mps2-an385,measure-$*,$*,thumbv7m-none-eabi) MAIN='../../scripts/footprint/measure.c port.c'
	@$(call run,mps2-an385,$(@:.txt=.elf) -icount shift=10) >$@ || { cat $@; exit 1; }

footprint: $(MEASURED) ## Print the library's flash, RAM, stack and instructions on a Cortex-M3
	@scripts/footprint/report.py $(M3)

footprint-docs: $(MEASURED) ## Write those figures into docs/firmware.md
	@scripts/footprint/report.py $(M3) --write docs/firmware.md

# --- Tests

RELAY_SET := device+sessions+transactions+concepts
$(FIRMWARE)/lib/$(RELAY_SET)/%.h test-archive/$(RELAY_SET)/%: SWITCHES := -DFEWER_SWITCHES
# `device` for every target, and larger sets where an image needs them.
TESTED := $(TARGETS:%=device/%) router/thumbv7m-none-eabi $(RELAY_SET)/thumbv7m-none-eabi \
	device+psk/thumbv6m-none-eabi
FIRMWARE_TESTS := $(TESTED:%=test-archive/%) test-firmware-dist test-images test-firmware-docs demo-firmware test-footprint
.PHONY: $(FIRMWARE_TESTS)

test-firmware: $(FIRMWARE_TESTS)

# Most of the time that those take, for `make test` to spend in the background.
.PHONY: tested-archives
tested-archives: $(patsubst %,$(FIRMWARE)/lib/%/librebeca.a,$(TESTED) \
	$(foreach image,$(IMAGES:$(FIRMWARE)/%.elf=%),$(call set_of,$(image))/$(target.$(patsubst %/,%,$(dir $(image))))))

MEMORY_TEST_FLAGS = $(LIMIT_NAMES) -D'GIVEN(set)=$(foreach name,$(LIMITS),set($(name), limits.$(name)))'

$(TESTED:%=test-archive/%): test-archive/%: $$(call library,$$(*D),$$(*F))
	tests/firmware/archive.sh $(FIRMWARE)/lib/$* $(cross.$(*F)) $(flags.$(*F))
	@$(call image,$(board.$(*F)),memory,$(*D),$(*F)) OUT=../../$(FIRMWARE)/work/$*/test \
		MAIN=../../tests/firmware/memory.c CFLAGS="$(MEMORY_TEST_FLAGS) $(SWITCHES)"
	@$(call run,$(board.$(*F)),$(FIRMWARE)/work/$*/test/memory.elf)

HOST_WORK := $(FIRMWARE)/work/host
# A host caps the tables of sessions, so that their size is no plain sum there.
HOST_CC = $(CC) -std=c99 -O1 $(C_WARNINGS) -DWITHOUT_SESSIONS -Ic-examples/firmware/platform \
	tests/firmware/host_console.c

test-memory-macro-on-host: library
	@mkdir -p $(HOST_WORK)
	@$(HOST_CC) -Iinclude $(LIMIT_NAMES) rebeca-ffi/firmware/print_memory_macros.c -o $(HOST_WORK)/macros $(LINK_REBECA)
	$(HOST_WORK)/macros | cat include/rebeca.h - >$(HOST_WORK)/rebeca.h
	@$(HOST_CC) -I$(HOST_WORK) $(MEMORY_TEST_FLAGS) tests/firmware/memory.c -o $(HOST_WORK)/memory $(LINK_REBECA)
	$(HOST_WORK)/memory

$(M3)/relay.elf: tests/firmware/relay.c $(call library,$(RELAY_SET),thumbv7m-none-eabi) $(M3)/hot.h
	@$(DEBUG_REBECA) compile --name jobs 'job > 0' >$(@D)/jobs.h
	@$(call image,mps2-an385,relay,$(RELAY_SET),thumbv7m-none-eabi) MAIN='../../$< port.c'

# ONLY=TEXT picks the tests whose names contain it.
test-images: $(IMAGES) $(M3)/freertos.elf $(M3)/relay.elf
	cargo test --locked --workspace --test firmware -- $(ONLY)

test-firmware-docs: $(patsubst %,$(FIRMWARE)/microbit/%.elf,device valve) need-namespaces need-openssl need-xxd
	gateways/dds/tests/isolate.sh tests/firmware/manual.sh $(DEBUG_REBECA) $(FIRMWARE)

test-footprint: $(MEASURED)
	scripts/footprint/report.py $(M3) --check docs/firmware.md
