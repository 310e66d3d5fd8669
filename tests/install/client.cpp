// Subscribes with a lambda, and exits 0 if that gets what was published.
#include <rebeca.h>

#include <future>
#include <memory>

int main() {
    std::promise<double> temp;
    rebeca_t *opened;
    if (rebeca_open(nullptr, &opened) != REBECA_OK) {
        return 1;
    }
    std::unique_ptr<rebeca_t, decltype(&rebeca_close)> broker(opened, rebeca_close);
    auto keep = [](rebeca_t *, const rebeca_notification_t *notification, void *user) {
        double value = 0;
        rebeca_get_double(notification, "temp", &value);
        static_cast<std::promise<double> *>(user)->set_value(value);
    };
    rebeca_attribute_t reading = rebeca_double("temp", 31.5);
    return rebeca_subscribe(broker.get(), "temp > 30", keep, &temp, nullptr) ||
           rebeca_publish(broker.get(), &reading, 1, nullptr, 0, REBECA_FOREVER) ||
           temp.get_future().get() != 31.5;
}
