/* A survey of the whole network from one broker. */
#include "support/brokers.h"

#include <stdio.h>
#include <string.h>

#define BOUNDS(...) (&(rebeca_survey_options_t){sizeof(rebeca_survey_options_t), __VA_ARGS__})

static const rebeca_surveyed_broker_t *named(const rebeca_survey_t *survey, const char *name) {
    const rebeca_surveyed_broker_t *broker;
    rebeca_cursor_t cursor = 0;
    do OK(rebeca_survey_next_broker(survey, &cursor, &broker));
    while (strcmp(broker->name, name) != 0);
    return broker;
}

static uint64_t used_of(const rebeca_survey_t *survey, uint64_t id, const char *name) {
    const rebeca_surveyed_table_t *table;
    rebeca_cursor_t cursor = 0;
    do OK(rebeca_survey_next_table(survey, id, &cursor, &table));
    while (strcmp(table->name, name) != 0);
    CHECK(table->limit >= table->used);
    return table->used;
}

TEST(a_survey_shows_the_brokers_behind_the_neighbor_and_outlasts_them) {
    url_t near_url, far_url;
    rebeca_t *far = open_listening(OPTIONS(.role = REBECA_TRANSIT, .name = "far"), far_url);
    rebeca_t *near = open_listening(OPTIONS(.role = REBECA_TRANSIT, .name = "near"), near_url);
    OK(rebeca_connect(near, far_url, WAIT_MS));
    rebeca_t *reader = open_connected(OPTIONS(.name = "reader"), far_url);
    rebeca_t *own = open_connected(OPTIONS(.name = "own"), near_url);
    rebeca_subscription_t id = pull(reader, "n > 0");
    publish(own, 1);
    take(reader, id);

    rebeca_survey_t *survey;
    OK(rebeca_survey(own, NULL, &survey, WAIT_MS));
    OK(rebeca_close(own) || rebeca_close(reader) || rebeca_close(near) || rebeca_close(far));
    const rebeca_surveyed_broker_t *leaf = named(survey, "reader"), *hub = named(survey, "far");
    CHECK(leaf->hearing == REBECA_HEARING_ANSWERED && leaf->role == REBECA_LEAF);
    CHECK(leaf->parent == hub->id && hub->parent == named(survey, "near")->id);
    CHECK(leaf->delivered == 1 && hub->received == 1 && hub->sent == 1 && hub->uptime_us > 0);
    EQUAL(used_of(survey, hub->id, "links"), 2);

    const rebeca_surveyed_link_t *link;
    rebeca_cursor_t cursor = 0;
    OK(rebeca_survey_next_link(survey, hub->id, &cursor, &link));
    CHECK(link->neighbor == hub->parent && link->received == 1);
    OK(rebeca_survey_next_link(survey, hub->id, &cursor, &link));
    CHECK(link->neighbor == leaf->id && link->state == REBECA_LINK_STATE_UP && link->sent == 1);
    EQUAL(rebeca_survey_next_link(survey, hub->id, &cursor, &link), REBECA_NOT_FOUND);

    const rebeca_surveyed_filter_t *filter;
    char text[16];
    cursor = 0;
    EQUAL(rebeca_survey_next_filter(survey, 0, &cursor, &filter), REBECA_NOT_FOUND);
    OK(rebeca_survey_next_filter(survey, hub->id, &cursor, &filter));
    OK(rebeca_filter_print(filter->filter, text, sizeof text, NULL));
    CHECK(filter->subscriber == leaf->id && strcmp(text, "n > 0") == 0);
    OK(rebeca_survey_close(survey));
    OK(rebeca_survey_close(NULL));
}

TEST(a_survey_says_what_it_has_left_out_and_who_is_silent) {
    url_t url;
    rebeca_t *hub = open_listening(OPTIONS(.role = REBECA_TRANSIT, .name = "hub"), url);
    /* Nobody drives it once it is linked. */
    rebeca_t *mute = open_connected(OPTIONS(.name = "mute", .flags = REBECA_OPTION_NO_THREADS), url);
    rebeca_t *spared = open_connected(OPTIONS(.name = "spared"), url);
    rebeca_t *unlisted = open_connected(LEAF, url);
    for (int n = 0; n < 500; n++) {
        char text[16];
        snprintf(text, sizeof text, "n = %d", n);
        OK(rebeca_subscribe(hub, text, count_in_order, NULL, NULL));
    }
    rebeca_survey_t *survey;
    OK(rebeca_survey(hub, BOUNDS(1, 2, 300), &survey, 300));
    const rebeca_surveyed_broker_t *own = named(survey, "hub");
    CHECK(own->unlisted_link_count == 1 && own->unlisted_filter_count == 200);
    EQUAL(named(survey, "mute")->hearing, REBECA_HEARING_SILENT);
    EQUAL(named(survey, "spared")->hearing, REBECA_HEARING_NOT_ASKED);
    OK(rebeca_survey_close(survey));
    OK(rebeca_close(mute) || rebeca_close(spared) || rebeca_close(unlisted) || rebeca_close(hub));
}

TEST(a_survey_takes_a_hosted_broker_whose_role_may_manage) {
    url_t url;
    rebeca_survey_t *survey;
    EQUAL(rebeca_survey(init_bare(LEAF, 0), NULL, &survey, 0), REBECA_WRONG_MOMENT);
    rebeca_t *hub = open_listening(TRANSIT, url);
    OK(rebeca_set_role(hub, &(rebeca_role_t){.size = sizeof(rebeca_role_t), .name = "anonymous"}));
    rebeca_t *client = open_connected(LEAF, url);
    EQUAL(rebeca_survey(client, NULL, NULL, 0), REBECA_INVALID);
    EQUAL(rebeca_survey(client, NULL, &survey, WAIT_MS), REBECA_DENIED);
    OK(rebeca_close(client) || rebeca_close(hub));
}
