/* What the fragments of the docs take for granted, with one function to a line. A page gives the rest itself. */
#define _POSIX_C_SOURCE 200809L

#ifdef __cplusplus
#include <iostream>
#include <rebeca.hpp>
#else
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <rebeca.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern rebeca_t *broker;
extern rebeca_options_t options;
extern rebeca_link_t link;
extern rebeca_interrupt_queue_t *queue;
extern const char *user_input;

typedef void subscriber_t(rebeca_t *broker, const rebeca_notification_t *notification, void *user);
subscriber_t on_alarm;
subscriber_t on_order;
subscriber_t on_reading;
subscriber_t on_sample;
subscriber_t sound_siren;

/* A board's own functions. */
uint64_t chip_serial_number(void);
uint32_t millis(void);
size_t uart_read(void *bytes, size_t capacity);
size_t uart_write(const void *bytes, size_t length);
void uart_start(const void *bytes, size_t length);
bool uart_is_idle(void);
size_t uart_take(void *bytes, uint32_t *arrived_ms);
void gpio_write(int pin, bool is_high);
void sleep_until_interrupt(uint32_t timeout_ms);
bool read_flash(uint32_t address, void *bytes, size_t length, void *user);
bool program_flash(uint32_t address, const void *bytes, size_t length, void *user);
bool erase_flash(uint32_t address, void *user);
#endif
