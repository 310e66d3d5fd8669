# A firmware project as it might be before it had Rebeca, with newlib, and the two lines that add it.
cmake_minimum_required(VERSION 3.16)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS_INIT "-mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os")
project(thermostat C)

add_executable(thermostat main.c ${BSP}/boards/mps2.c ${BSP}/platform/cortex_m.c
    ${BSP}/platform/start.c ${BSP}/platform/clock.c ${BSP}/platform/serial.c)
target_include_directories(thermostat PRIVATE ${BSP}/platform ${PROJECT_SOURCE_DIR})
target_link_options(thermostat PRIVATE -nostartfiles --specs=nano.specs -L${BSP}/platform
    -T${BSP}/boards/mps2.ld -Wl,--gc-sections,--fatal-warnings)

find_package(rebeca 0.1 REQUIRED)
target_link_libraries(thermostat PRIVATE rebeca::rebeca)
