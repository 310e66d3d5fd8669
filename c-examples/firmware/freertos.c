/*
 * Two FreeRTOS tasks share one broker through a mutex. The one of low priority drives the link,
 * and the one of high priority preempts it wherever it is. On `command=read count=100`, each
 * publishes that many of {task, n, waits}: "low" as fast as it can, and "high" one every tick.
 */
#include "FreeRTOS.h"
#include "semphr.h"
#include "task.h"

#include "board.h"
#include "clock.h"
#include "port.h"

#include "commands.h" /* from `rebeca compile` */

#define LIMITS(set)                                                                      \
    set(links, 1) set(subscriptions, 1) set(entries, 12) set(relays, 1)                  \
    set(filter_bytes, 768) set(frame_bytes, 128) set(notification_bytes, 128)            \
    set(send_bytes, 512) set(window_bytes, 128) set(packet_bytes, 64) set(alias_bytes, 128)

/* Every task that calls the library needs the stack that docs/firmware.md gives. */
#define STACK_WORDS 1536

static uint8_t rebeca_block[REBECA_BYTES_NEEDED(LIMITS)];
static rebeca_t *broker;
static SemaphoreHandle_t mutex;
static TaskHandle_t low, high;
/* How often a task has found the other one inside the library. */
static volatile uint32_t waits;
static int32_t low_next, low_count;

/* A mutex lends the waiting task's priority to its holder. A spin lock would hang. */
static void lock(void *user) {
    (void)user;
    if (xSemaphoreTake(mutex, 0)) return;
    xSemaphoreTake(mutex, portMAX_DELAY);
    waits++;
}

static void unlock(void *user) {
    (void)user;
    xSemaphoreGive(mutex);
}

/* The UART's interrupt calls this. */
void clock_wake(void) {
    BaseType_t is_switch_due = pdFALSE;
    if (low) vTaskNotifyGiveFromISR(low, &is_switch_due);
    portYIELD_FROM_ISR(is_switch_due);
}

/* Returns false if it has to be tried again. */
static bool publish(const char *task, int32_t n) {
    const rebeca_attribute_t attributes[] = {
        rebeca_text("task", task), rebeca_integer("n", n), rebeca_integer("waits", waits)};
    rebeca_status_t status = rebeca_publish(broker, attributes, 3, NULL, 0, 0);
    if (status == REBECA_FULL || status == REBECA_NO_LINK) return false;
    check(status);
    return true;
}

static void run_high(void *unused) {
    (void)unused;
    for (;;) {
        int32_t count = (int32_t)ulTaskNotifyTake(pdTRUE, portMAX_DELAY);
        for (int32_t n = 0; n < count; vTaskDelay(1)) {
            if (publish("high", n)) n++;
            /* There may be something to transmit now, and another deadline. */
            xTaskNotifyGive(low);
        }
    }
}

static void on_command(rebeca_t *from, const rebeca_notification_t *command, void *user) {
    (void)from, (void)user;
    int64_t count;
    if (rebeca_get_integer(command, "count", &count) != REBECA_OK) return;
    if (count < 0 || count > INT32_MAX) return;
    low_next = 0;
    low_count = (int32_t)count;
    xTaskNotify(high, (uint32_t)count, eSetValueWithOverwrite);
}

static void start_broker(void) {
    static const rebeca_limits_t limits = REBECA_LIMITS(LIMITS);
    const rebeca_options_t options = {
        .size = sizeof options,
        .name = "freertos",
        .id = board_serial_number() ^ 0xf2ee000000000000,
        .flags = REBECA_OPTION_WANTS_DEMAND,
        .limits = &limits,
        .lock = lock,
        .unlock = unlock,
    };
    check(rebeca_init(&options, rebeca_block, sizeof rebeca_block, NULL, board_millis(), &broker));
    const rebeca_filter_t filter = {commands, sizeof commands};
    check(rebeca_subscribe_compiled(broker, filter, on_command, NULL, NULL));
    port_open(broker, 1);
}

static void run_low(void *unused) {
    (void)unused;
    start_broker();
    for (;;) {
        port_receive(broker);
        bool has_published = low_next < low_count && publish("low", low_next);
        low_next += has_published;
        uint32_t idle = port_transmit(broker);
        if (has_published) continue;
        ulTaskNotifyTake(pdTRUE, idle == REBECA_FOREVER ? portMAX_DELAY : pdMS_TO_TICKS(idle));
    }
}

void vApplicationIdleHook(void) { cpu_wait(); }

void vApplicationStackOverflowHook(TaskHandle_t task, char *name) {
    (void)task, (void)name;
    halt("a task's stack has overflowed");
}

int main(void) {
    static StaticSemaphore_t mutex_memory;
    static StaticTask_t tasks[2];
    static StackType_t stacks[2][STACK_WORDS];
    mutex = xSemaphoreCreateMutexStatic(&mutex_memory);
    low = xTaskCreateStatic(run_low, "low", STACK_WORDS, NULL, 1, stacks[0], &tasks[0]);
    high = xTaskCreateStatic(run_high, "high", STACK_WORDS, NULL, 2, stacks[1], &tasks[1]);
    vTaskStartScheduler();
    halt("the scheduler did not start");
}
