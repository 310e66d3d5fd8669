/* Publishes two readings to itself, and prints the one that its filter lets through. */
#include <rebeca.h>
#include <stdio.h>

int main(void) {
    rebeca_attribute_t mild[] = {rebeca_text("room", "cellar"), rebeca_double("temp", 12.5)};
    rebeca_attribute_t hot[] = {rebeca_text("room", "attic"), rebeca_double("temp", 31.5)};
    const rebeca_notification_t *reading;
    rebeca_subscription_t alarms;
    rebeca_text_t room;
    rebeca_t *broker;
    char buffer[256];

    if (rebeca_open(NULL, &broker) ||
        rebeca_subscribe(broker, "temp > 30", NULL, NULL, &alarms) ||
        rebeca_publish(broker, mild, 2, NULL, 0, 1000) ||
        rebeca_publish(broker, hot, 2, NULL, 0, 1000) ||
        rebeca_receive(broker, alarms, buffer, sizeof buffer, NULL, &reading, 1000) ||
        rebeca_get_text(reading, "room", &room)) {
        fprintf(stderr, "hello: %s\n", rebeca_last_error());
        rebeca_close(broker);
        return 1;
    }
    printf("It is hot in the %.*s.\n", (int)room.length, room.data);
    return rebeca_close(broker);
}
