/* Publishes a double to itself, which shows that both sides pass one in the same registers. */
#include <rebeca.h>

#define LIMITS(set)                                                                      \
    set(subscriptions, 1) set(filter_bytes, 128) set(frame_bytes, 128)                   \
    set(notification_bytes, 64) set(window_bytes, 16)

#include "warm.h" /* temp > 20.25 */

static uint8_t block[REBECA_BYTES_NEEDED(LIMITS)];

static void add(rebeca_t *broker, const rebeca_notification_t *notification, void *sum) {
    double temp;
    (void)broker;
    if (rebeca_get_double(notification, "temp", &temp) == REBECA_OK) *(double *)sum += temp;
}

int main(void) {
    static const rebeca_limits_t limits = REBECA_LIMITS(LIMITS);
    const rebeca_options_t options = {.size = sizeof options, .limits = &limits, .id = 1};
    const rebeca_filter_t filter = {warm, sizeof warm};
    rebeca_t *broker;
    double sum = 0;
    if (rebeca_init(&options, block, sizeof block, NULL, 0, &broker)) return 1;
    if (rebeca_subscribe_compiled(broker, filter, add, &sum, NULL)) return 2;
    for (double temp = 19.5; temp < 22; temp++) {
        const rebeca_attribute_t reading = rebeca_double("temp", temp);
        if (rebeca_publish(broker, &reading, 1, NULL, 0, 0) || rebeca_process(broker, 0)) return 3;
    }
    return sum == 20.5 + 21.5 ? 0 : 4;
}
