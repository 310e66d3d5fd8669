/* Links over TLS, with certificates from the openssl command. */
#include <stdio.h>
#include <unistd.h>

#include "support/brokers.h"

#define TLS(...) .tls = &(rebeca_tls_t){.size = sizeof(rebeca_tls_t), __VA_ARGS__}

/* Writes NAME.pem, with its key in it. It is self-signed, and so its own authority. */
static void certify(const char *name) {
    char command[400];
    snprintf(command, sizeof command,
             "openssl req -x509 -newkey ed25519 -noenc -subj /CN=%s -keyout - 2>/dev/null >%s.pem "
             "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1",
             name, name);
    EQUAL(system(command), 0);
}

static rebeca_t *open_hub(const rebeca_options_t *options, url_t url) {
    uint16_t port;
    rebeca_t *hub = open_broker(options);
    OK(rebeca_listen(hub, "tls://127.0.0.1:0", &port));
    snprintf(url, sizeof(url_t), "tls://127.0.0.1:%u", port);
    return hub;
}

TEST(mutual_tls_lets_in_the_client_with_a_certificate_and_tells_the_other_why_not) {
    static events_t events;
    url_t url;
    certify("hub");
    certify("alice");
    rebeca_t *hub = open_hub(OPTIONS(.role = REBECA_TRANSIT, RECORDED(events),
                                     TLS(.certificate_file = "hub.pem", .client_ca_file = "alice.pem")),
                             url);
    rebeca_t *alice = open_broker(OPTIONS(TLS(.ca_file = "hub.pem", .certificate_file = "alice.pem")));
    rebeca_t *nobody = open_broker(OPTIONS(TLS(.ca_file = "hub.pem")));
    /* The paths stand for the same files afterwards. */
    EQUAL(chdir("/"), 0);

    GIVES(rebeca_connect(nobody, url, REBECA_FOREVER), REBECA_UNTRUSTED);
    CONTAINS(rebeca_last_error(), "no certificate");
    CONTAINS(await_event(events, REBECA_EVENT_LINK_FAILED)->message, "no certificate");

    OK(rebeca_connect(alice, url, WAIT_MS));
    rebeca_subscription_t id = pull(alice, "n > 0");
    publish(hub, 7);
    EQUAL(n_of(take(alice, id)), 7);
    EQUAL(tally_read(&events[REBECA_EVENT_NOT_RELOADED].seen), 0);
    OK(rebeca_close(nobody) || rebeca_close(alice) || rebeca_close(hub));
}

TEST(a_dialer_takes_up_new_authorities_and_reports_a_bad_file) {
    static events_t events;
    url_t url;
    certify("hub");
    certify("trusted");
    rebeca_t *hub = open_hub(OPTIONS(.role = REBECA_TRANSIT, TLS(.certificate_file = "hub.pem")), url);
    rebeca_t *leaf = open_broker(OPTIONS(RECORDED(events), TLS(.ca_file = "trusted.pem")));
    GIVES(rebeca_connect(leaf, url, REBECA_FOREVER), REBECA_UNTRUSTED);
    CONTAINS(rebeca_last_error(), "unknown authority");
    EQUAL(unlink("trusted.pem"), 0);
    CONTAINS(await_event(events, REBECA_EVENT_NOT_RELOADED)->message, "trusted.pem");
    EQUAL(symlink("hub.pem", "trusted.pem"), 0);
    await_event(events, REBECA_EVENT_RELOADED);
    await_event(events, REBECA_EVENT_LINK_UP);
    OK(rebeca_close(leaf) || rebeca_close(hub));
}

TEST(a_broker_does_not_start_or_listen_without_what_makes_that_safe) {
    rebeca_t *broker;
    GIVES(rebeca_open(OPTIONS(TLS(.ca_file = "missing.pem")), &broker), REBECA_BAD_CREDENTIALS);
    CONTAINS(rebeca_last_error(), "missing.pem");
    certify("hub");
    GIVES(rebeca_open(OPTIONS(TLS(.revocation_file = "hub.pem")), &broker), REBECA_BAD_CREDENTIALS);
    CONTAINS(rebeca_last_error(), "X509 CRL");
    GIVES(rebeca_open(OPTIONS(TLS(.flags = 2)), &broker), REBECA_UNSUPPORTED);

    broker = open_broker(TRANSIT);
    GIVES(rebeca_listen(broker, "tls://127.0.0.1:0", NULL), REBECA_BAD_CREDENTIALS);
    GIVES(rebeca_listen(broker, "udp://0.0.0.0:0", NULL), REBECA_EXPOSED);
    OK(rebeca_close(broker));
    broker = open_broker(OPTIONS(.role = REBECA_TRANSIT, .flags = REBECA_OPTION_ALLOW_ANONYMOUS));
    OK(rebeca_listen(broker, "udp://0.0.0.0:0", NULL));
    OK(rebeca_close(broker));
}
