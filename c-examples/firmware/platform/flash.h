/* NOR flash that no image uses, on the boards that have some. Addresses count from its start. */
#ifndef FLASH_H
#define FLASH_H

#include <stdint.h>

extern const uint32_t board_flash_sectors, board_flash_sector_bytes;

/* It is read as memory. */
const volatile uint8_t *board_flash_bytes(void);
/* These wait until it is done. */
void board_flash_program(uint32_t address, uint32_t word);
void board_flash_erase(uint32_t sector_address);

#endif
