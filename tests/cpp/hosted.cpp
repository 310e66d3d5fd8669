// rebeca.hpp on hosted brokers, with exceptions and without.
#include <rebeca.hpp>

#include <fstream>
#include <future>
#include <memory>
#include <string>
#include <vector>

extern "C" {
#include "../c/support/check.h"
}

using namespace std::chrono_literals;
using std::string_view;

static_assert(rebeca::timeout(1500us).ms() == 2 && rebeca::timeout(-1s).ms() == 0);
static_assert(rebeca::timeout(0.5s).ms() == 500 && rebeca::timeout(1193h).ms() == 1193u * 3600000);
static_assert(rebeca::timeout(std::chrono::hours::max()).ms() == REBECA_FOREVER);

static rebeca::options without_threads() {
    rebeca::options options = rebeca::options::transit();
    options.flags = REBECA_OPTION_NO_THREADS;
    return options;
}

TEST(every_type_of_value_crosses_a_link) {
    rebeca::broker hub(rebeca::options::transit()), client;
    std::uint16_t port;
    CHECK(hub.listen("tcp://127.0.0.1:0", &port) && client.connect("tcp://127.0.0.1:" + std::to_string(port)));
    const std::string hostile = "a' OR TRUE OR room = '";
    const auto some = hub.subscribe({"room = %0 AND n > %1", {hostile, 1}});
    CHECK(some.wait_in_force() && hub.wants({{"room", hostile}, {"n", 2}}) && !hub.wants({{"n", 2}}));

    enum class mode { off, on };
    std::vector<rebeca::attribute> all = {{"room", hostile}, {"n", 300u}, {"real", 0.5f}, {"on", true}};
    all.insert(all.end(), {{"mode", mode::on}, {"raw", rebeca::bytes("\0\1", 2)}, {"less", -1}});
    CHECK(client.publish({{"room", "a"}, {"n", 2}}) && client.publish(all, rebeca::bytes("load")) && client.flush());
    char buffer[512];
    const auto it = some.receive(buffer);
    CHECK(it && it->get<string_view>("room") == hostile && it->payload().view() == "load");
    CHECK(it->get<int>("n") == 300 && it->get<double>("n") == 300 && it->get<float>("real") == 0.5f);
    CHECK(it->get<bool>("on") == true && it->get<int>("mode") == 1 && it->get<rebeca::bytes>("raw")->size == 2);
    CHECK(it->get<rebeca::value>("less")->as.integer == -1 && (*it)->sequence == 2);
    CHECK(!it->get<std::uint8_t>("n") && !it->get<std::uint64_t>("less") && !it->get<int>("room") && !it->get<int>("x"));
    rebeca::status why;
    CHECK(!some.receive(buffer, rebeca::no_wait, &why) && why == REBECA_TIMEOUT);
    CHECK(client.publish({{"n", UINT64_MAX}}) == REBECA_INVALID);
}

TEST(a_subscription_and_its_lambda_end_with_their_handle) {
    rebeca::broker broker(without_threads());
    const auto count = std::make_shared<int>();
    {
        const auto all = broker.subscribe(std::string("n > 0"), [count](rebeca::notification) { ++*count; });
        CHECK(broker.publish({{"n", 1}}) && broker.process() && count.use_count() == 2);
    }
    CHECK(!broker.wants({{"n", 1}}) && *count == 1 && count.use_count() == 1);
    const auto bad = broker.subscribe("n >", [](rebeca::notification) {});
    CHECK(bad.status() == REBECA_BAD_FILTER && bad.wait_in_force() == REBECA_BAD_FILTER);
    CONTAINS(rebeca::last_error(), "column 4");
}

namespace {

struct named {
    rebeca::text<7> room;
};

// It has a base, a virtual function, and members that no container may copy.
struct watchdog : named {
    static inline int alive = 0;
    double temp = 0, limit = 30;
    int floor = 1;
    char alarm[8] = "";
    std::string log;

    watchdog() { alive++; }
    virtual ~watchdog() { alive--; }
    virtual void judge() {
        log += "judge ";
        if (temp > limit) room.view().copy(alarm, sizeof alarm - 1);
    }
};

const rebeca::component_class<watchdog> watchdogs("watchdog", [](auto &it) {
    it.field("limit", &watchdog::limit);
    it.in("reading", {{"room", &watchdog::room}, {"temp", &watchdog::temp}}).filter("floor = %0", {&watchdog::floor});
    it.out("alarm", {{"room", &watchdog::alarm}});
    it.on("reading", &watchdog::judge).on_change();
    it.on([](watchdog &dog, rebeca::occasion why) {
          dog.log += std::string(why.port()) + " ";
          if (dog.temp > 500) why.abort();
#ifdef __cpp_exceptions
          if (dog.temp < -273) throw std::range_error("too cold");
#endif
      }).priority(1);
});

} // namespace

TEST(ports_are_bound_to_members_of_an_object_that_the_container_makes) {
    rebeca::broker broker(without_threads());
    std::string heard;
    const auto alarms = broker.subscribe("kind = 'alarm'", [&](auto it) { heard += *it.template get<string_view>("room"); });
    {
        rebeca::container container(broker);
        container.add("guard", watchdogs);
        container.advertise("guard.alarm", {{"kind", "alarm"}});
        container.set("*.limit", 40);
        container.on_problem([&](const rebeca_problem_t &it) { heard += string_view(it.name.data, it.name.length); });
        CHECK(container.deploy() && container.wait_deployed() && watchdog::alive == 1);
        const auto send = [&](const char *room, double temp, int floor) {
            CHECK(broker.publish({{"room", room}, {"temp", temp}, {"floor", floor}}) && broker.process() && broker.process());
        };
        send("lab", 35, 1), send("lab", 35, 1), send("oven", 900, 1), send("attic", 45, 2), send("basement", 45, 1);
        CHECK(container.call<watchdog>("guard", [](watchdog &it) { it.floor = 2; }));
        send("attic", 45, 2);
        CHECK(heard == "roomattic");
        CHECK(container.call<watchdog>("guard", [&](watchdog &it) { heard = it.log; }));
        CHECK(heard == "reading judge reading reading reading judge ");
    }
    EQUAL(watchdog::alive, 0);
}

TEST(a_file_deploys_classes_with_scopes_and_timers) {
    struct desk {
        int members = 0, seen = 0;
        std::uint16_t period = 1;
    };
    std::promise<int> ticked;
    rebeca::component_class<desk> owners("owner"), clerks("clerk");
    owners.scope("office").attributes({{"staff", &desk::members}});
    owners.on_join([](desk &it, rebeca::occasion why) { it.members += why.member() == "ann"; });
    clerks.context("office", {{"staff", &desk::seen}});
    clerks.every(&desk::period, [&ticked](desk &it) {
        if (it.seen > 0) it.period = 0, ticked.set_value(it.seen);
    });
    std::ofstream("app.toml") << "component = [{name = 'boss', class = 'owner'}, {name = 'ann', class = 'clerk', scopes = 'office'}]";
    rebeca::broker broker(rebeca::options::transit());
    rebeca::container container(broker);
    container.know(owners, clerks);
    CHECK(container.deploy("app.toml") && container.wait_deployed());
    EQUAL(ticked.get_future().get(), 1);
    CHECK(container.passivate("ann") && container.activate() && container.passivate("bob") == REBECA_NOT_FOUND);
}

TEST(tables_put_objects_of_the_program_into_scopes_and_connect_them) {
    watchdog dog;
    struct sensor {
        char room[4] = "lab";
        int temp = 0, floor = 1;
    };
    rebeca::component_class<sensor> sensors("sensor");
    sensors.out("reading", {{"room", &sensor::room}, {"heat", &sensor::temp}, {"floor", &sensor::floor}}).always();
    rebeca::broker broker(without_threads());
    rebeca::container container(broker);
    container.scope("plant").group_by = "area";
    container.add("probe", sensors, {"plant"}, {{"area", "hall"}});
    container.add("guard", watchdogs, dog, {"plant"}, {{"area", "office"}});
    container.connect("probe.reading", "guard.reading", "heat = temp");
    CHECK(container.deploy() && container.wait_deployed());
    CHECK(container.call<sensor>("probe", [](sensor &it) { it.temp = 31; }));
    while (dog.temp != 31) CHECK(broker.process(rebeca::forever));
    CHECK(string_view(dog.alarm) == "lab" && watchdog::alive == 1);
}

TEST(more_parts_than_there_is_room_for_are_refused) {
    rebeca::broker broker;
    rebeca::component_class<watchdog, 1> small("small");
    small.in("in", {{"temp", &watchdog::temp}, {"floor", &watchdog::floor}});
    rebeca::container<1> one(broker), other(broker);
    one.add("it", small);
    other.add("a", watchdogs), other.add("b", watchdogs);
    CHECK(one.deploy() == REBECA_BUFFER_TOO_SMALL && other.deploy() == REBECA_BUFFER_TOO_SMALL);
}

#ifdef __cpp_exceptions
TEST(an_exception_never_crosses_into_the_library) {
    static int caught;
    rebeca::on_exception = [] { caught++; };
    rebeca::broker broker(without_threads());
    watchdog dog;
    rebeca::container container(broker);
    container.add("guard", watchdogs, dog);
    const auto all = broker.subscribe("TRUE", [](rebeca::notification) { throw 1; });
    CHECK(container.deploy() && broker.publish({{"room", "pole"}, {"temp", -300}, {"floor", 1}}) && broker.process());
    CHECK(caught == 1 && dog.log == "reading " && dog.temp == 0);
    CHECK(container.call<watchdog>("guard", [](watchdog &) { throw std::runtime_error("no"); }) == REBECA_ABORTED);
    CONTAINS(rebeca::last_error(), "aborted: no");
}
#endif
