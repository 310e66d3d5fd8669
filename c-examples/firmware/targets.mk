# The C compiler and its flags for each target of librebeca.a.

ARM := arm-none-eabi-
RISCV := riscv64-unknown-elf-

cross.thumbv6m-none-eabi := $(ARM)
cross.thumbv7m-none-eabi := $(ARM)
cross.thumbv7em-none-eabi := $(ARM)
cross.thumbv7em-none-eabihf := $(ARM)
cross.riscv32imac-unknown-none-elf := $(RISCV)

flags.thumbv6m-none-eabi := -mthumb -mcpu=cortex-m0
flags.thumbv7m-none-eabi := -mthumb -mcpu=cortex-m3
flags.thumbv7em-none-eabi := -mthumb -mcpu=cortex-m4 -mfloat-abi=soft
flags.thumbv7em-none-eabihf := -mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16
flags.riscv32imac-unknown-none-elf := -march=rv32imac -mabi=ilp32

# The target of each board.
target.microbit := thumbv6m-none-eabi
target.mps2-an385 := thumbv7m-none-eabi
target.mps2-an386 := thumbv7em-none-eabihf
target.virt := riscv32imac-unknown-none-elf

# The applications that need other features than `device`.
set.router := router
set.logger := device+flash
set.plant := device+scopes+components+management
set.valve := device+psk
set.door := device+patterns
