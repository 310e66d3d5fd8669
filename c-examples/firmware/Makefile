# Builds one application for one board, from a prebuilt librebeca.a and without Rust:
#
#   make BOARD=microbit APP=device [flash]
#   make BOARD=mps2-an385 APP=freertos FREERTOS=/path/to/FreeRTOS-Kernel

include targets.mk

BOARD ?= mps2-an385
APP ?= device
TARGET ?= $(or $(target.$(BOARD)),$(error BOARD is microbit, mps2-an385, mps2-an386 or virt))
SET := $(or $(set.$(APP)),device)
# The folder of librebeca.a and its rebeca.h: in a release's archive, or else in the checkout.
REBECA_LIB ?= $(or $(wildcard ../../$(SET)),../../build/firmware/lib/$(SET)/$(TARGET))
# The command, which compiles the filters.
REBECA ?= rebeca
OUT ?= ../../build/firmware/$(BOARD)
MAIN ?= $(APP).c port.c

CROSS := $(cross.$(TARGET))
FAMILY := $(firstword $(subst -, ,$(BOARD)))
CPU := $(if $(filter riscv%,$(TARGET)),riscv,cortex_m)
SOURCES := $(MAIN) boards/$(FAMILY).c $(patsubst %,platform/%.c,$(CPU) start clock serial string)
FLAGS := $(flags.$(TARGET)) -std=c99 -Os -g -Wall -Wextra -Werror -ffreestanding \
	-ffunction-sections -fdata-sections -I. -Iplatform -I$(OUT) -I$(REBECA_LIB) $(CFLAGS)
IMAGE := $(OUT)/$(APP)

ifeq ($(APP),plant)
SOURCES += ../plant/components.c
endif

ifeq ($(APP),freertos)
FREERTOS ?= $(error Set FREERTOS to the folder of the FreeRTOS kernel)
FREERTOS_PORT ?= $(FREERTOS)/portable/GCC/ARM_CM$(if $(filter %hf,$(TARGET)),4F,3)
SOURCES += $(patsubst %,$(FREERTOS)/%.c,tasks queue list) $(FREERTOS_PORT)/port.c
FLAGS += -I$(FREERTOS)/include -I$(FREERTOS_PORT)
endif

.PHONY: all flash
.DELETE_ON_ERROR:

all: $(IMAGE).elf $(IMAGE).bin $(IMAGE).hex

$(IMAGE).elf: $(SOURCES) $(wildcard *.h */*.h */*.ld) Makefile targets.mk \
		$(REBECA_LIB)/librebeca.a $(REBECA_LIB)/rebeca.h
	@mkdir -p $(@D)
	$(CROSS)gcc $(FLAGS) $(SOURCES) -o $@ -nostdlib -Lplatform -Tboards/$(FAMILY).ld \
		-Wl,--gc-sections,--cref,-Map=$(IMAGE).map $(REBECA_LIB)/librebeca.a -lgcc

$(OUT)/device.elf $(OUT)/freertos.elf $(OUT)/valve.elf: $(OUT)/commands.h

$(OUT)/commands.h: Makefile
	@mkdir -p $(@D)
	$(REBECA) compile --name commands 'command IS NOT NULL' >$@

%.bin: %.elf
	$(CROSS)objcopy -O binary $< $@

%.hex: %.elf
	$(CROSS)objcopy -O ihex $< $@

# Through the board's CMSIS-DAP probe. Set FLASH to use another programmer.
flash.microbit = pyocd load --target nrf51 $(IMAGE).hex
# An MPS2 runs from RAM, which the probe writes directly.
flash.mps2 = pyocd commander --target cortex_m -c 'reset halt' -c 'loadmem 0 $(IMAGE).bin' -c reset
FLASH ?= $(or $(flash.$(FAMILY)),$(error Only QEMU has this board: use emulate.sh, or set FLASH))

flash: all
	$(FLASH)
