# The archives for microcontrollers, the example images, and their size. See docs/firmware.md.

include c-examples/firmware/targets.mk

TARGETS := thumbv6m-none-eabi thumbv7m-none-eabi thumbv7em-none-eabi thumbv7em-none-eabihf \
	riscv32imac-unknown-none-elf
# Each is a Cargo feature of rebeca-ffi, or several joined by +, as in device+parser.
SETS := device router

FIRMWARE := build/firmware
CARGO_OUT := $(abspath $(or $(CARGO_TARGET_DIR),target))
DEBUG_REBECA := $(CARGO_OUT)/debug/rebeca
EMULATE := c-examples/firmware/emulate.sh
# Where each target's code can run.
board.thumbv6m-none-eabi := microbit
board.thumbv7m-none-eabi := mps2-an385
board.thumbv7em-none-eabi := mps2-an386
board.thumbv7em-none-eabihf := mps2-an386
board.riscv32imac-unknown-none-elf := virt

# $(call library,SET,TARGET)
library = $(addprefix $(FIRMWARE)/lib/$(1)/$(2)/,librebeca.a rebeca.h rebeca.cmake)
# $(call image,BOARD,APP,SET,TARGET), followed by more variables for the examples' Makefile
image = $(MAKE) -s -C c-examples/firmware BOARD=$(1) APP=$(2) TARGET=$(4) REBECA=$(DEBUG_REBECA) \
	REBECA_LIB=../../$(FIRMWARE)/lib/$(3)/$(4)

.PHONY: firmware firmware-examples footprint footprint-docs test-footprint debug-command FORCE
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

firmware: $(foreach set,$(SETS),$(foreach target,$(TARGETS),$(call library,$(set),$(target)))) ## Build librebeca.a for microcontrollers into build/firmware/lib

# --- Archives. Here the stem is SET/TARGET.

CARGO_ARCHIVE = $(CARGO_OUT)/$(*F)/firmware/librebeca.a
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

LIMIT_NAMES = -D'LIMIT_NAMES(each)=$(shell sed -n \
	'/struct rebeca_limits_t {/,/^}/{/ size;/d;s/^ *uint32_t \(.*\);/each(\1)/p}' include/rebeca.h)'

$(FIRMWARE)/lib/%/rebeca.h: $(FIRMWARE)/work/%/rebeca.h rebeca-ffi/firmware/print_memory_macros.c | need-qemu
	@cp $(@D)/librebeca.a $(<D)/
	@$(call image,$(board.$(*F)),macros,$(*D),$(*F)) REBECA_LIB=../../$(<D) OUT=../../$(<D) \
		MAIN=../../rebeca-ffi/firmware/print_memory_macros.c CFLAGS="$(LIMIT_NAMES)"
	@$(EMULATE) $(board.$(*F)) $(<D)/macros.elf </dev/null 2>$(<D)/macros.log | cat $< - >$@ || \
		{ tail -n 1 $@ $(<D)/macros.log; exit 1; }

$(FIRMWARE)/lib/%/rebeca.cmake: rebeca-ffi/firmware/rebeca.cmake
	@mkdir -p $(@D) && cp $< $@

# --- Images. Here the stem is BOARD/APP.

IMAGES := $(patsubst %,$(FIRMWARE)/%.elf,mps2-an385/router $(addsuffix /device,microbit mps2-an385 mps2-an386 virt))
set_of = $(if $(filter %router,$(1)),router,device)

firmware-examples: $(IMAGES) ## Build the example images into build/firmware/BOARD

debug-command: need-cc
	cargo build --locked --quiet -p rebeca-cli

$(IMAGES): $(FIRMWARE)/%.elf: $$(call library,$$(call set_of,$$*),$$(target.$$(*D))) debug-command
	@$(call image,$(*D),$(*F),$(call set_of,$*),$(target.$(*D)))

# --- Footprint

MEASURED := $(foreach set,device router,$(FIRMWARE)/mps2-an385/$(set).elf)

footprint: $(MEASURED) need-python3 ## Print the library's share of flash, RAM and stack on a Cortex-M3
	@scripts/footprint/report.py $(FIRMWARE)/mps2-an385
