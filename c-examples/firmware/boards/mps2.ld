MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = 1M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 1M
}
INCLUDE sections.ld
