/* What users have kept from the first release: compiled filters, and a configuration with every key. */
#include <stdio.h>

#include "support/brokers.h"

static const struct {
    const char *text, *code;
} filters[] = {
    {"t > 25 AND s NOT LIKE 'a%'",
     "010d030501740320324504017361ff"},
    {"t IN (1, 2.5, 'x') OR on = TRUE",
     "02190410017420024000000000000004406001780305026f6e0001"},
    {"t BETWEEN -3 AND 30.5 AND gone IS NULL",
     "011c03050174042005030c017402400000000000803e40470504676f6e65"},
    {"topic MATCHES 'plant/+/temp/#'",
     "061405746f706963706c616e742f2b2f74656d702f23"},
    {"(t + 4) * 2 / 3 - -t <= t * t",
     "081c02000174012008030120040501200606000174020400017400017405"},
    {"type IS OF 'alarm' AND s <> 'b_' AND s >= 'b'",
     "011f060c0474797065616c61726d2f2343070173006002625f0306017304600162"},
};

TEST(filters_of_the_first_release_keep_their_meaning) {
    for (size_t i = 0; i < COUNT(filters); i++) {
        unsigned char code[64], buffer[256];
        char texts[2][128];
        rebeca_filter_t kept = {code, from_hex(filters[i].code, code)}, fresh;
        OK(rebeca_filter_compile(filters[i].text, NULL, 0, buffer, sizeof buffer, &fresh, NULL));
        OK(rebeca_filter_print(kept, texts[0], sizeof texts[0], NULL));
        OK(rebeca_filter_print(fresh, texts[1], sizeof texts[1], NULL));
        CHECK(strcmp(texts[0], texts[1]) == 0);
    }
}

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

TEST(a_configuration_of_the_first_release_is_taken) {
    write_file("ann.token", "0123456789abcdef0123456789abcdef");
    write_file("keys", "roof:000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f\n");
    write_file("words.toml", "");
    write_file(
        "hub.toml",
        "name = 'hub'\nid = 'a1'\nlisten = ['unix://hub.sock']\nconnect = []\nallow_anonymous = false\n"
        "psk_file = 'keys'\ntoken_file = 'ann.token'\nallow_unencrypted_token = false\nadaptive_tree = true\n"
        "routing = 'imperfect-merging:9'\nadvertising = false\nrefresh = 'forever'\ntimeout = '20s'\n"
        "patience = '1.5s'\nack_timeout = '500ms'\nstore = 'var'\nstore_bytes = '10 MiB'\n"
        "vocabulary = 'words.toml'\ndefault_scopes = ['site']\n"
        "[units]\ntemp = 'degC'\n"
        "[[scope]]\npath = 'site'\nselector = true\nin = 'n > 0'\nout = 'n > 1'\nattributes = { zone = 1 }\n"
        "attach = ['zone']\nmap_in = { rename = { a = 'b' } }\ndelivery = 'all'\n"
        "map_out = [{ remove = ['c'] }, { set = { d = true } }]\n"
        "[[role]]\nname = 'all'\npublish = true\nreceive = 'n > 0'\njoin = 'site'\ncreate = 'site/own'\n"
        "sessions = '{identity}/*'\ndemand = true\nmanage = true\nvote = true\nmax_links = 9\n"
        "max_subscriptions = 9\nmax_filter_bytes = '9 KiB'\nmax_sessions = 9\nmax_session_bytes = '9 MiB'\n"
        "max_queued_bytes = '9 MiB'\nmax_notification_bytes = 999\nmax_rate = 99\nmax_byte_rate = 9999\n"
        "max_request_rate = 99\n"
        "[[role]]\nname = 'member'\nbroker = true\n"
        "[[identity]]\nname = 'ann'\nrole = 'all'\ntoken_file = 'ann.token'\nattributes = { badge = 1 }\n"
        "[[rule]]\nname = 'pair'\nwhen = 'a(n = 1) THEN b(n = 2) WITHIN 30s'\nif = 'a.n = 1'\n"
        "publish = { n = 3 }\nreliable = false\nheartbeat = '9s'\nfeedback = 'ignore'\ndelay = '0s'\n"
        "sources = []\nsilence = '9s'\nlate = 'accept'\naccuracy = '0s'\nuncertain = 'mark'\n"
        "limits = { keys = 99 }\n"
        "[limits]\nlinks = 9\nsubscriptions = 99\nqueues = 9\nentries = 9999\nrelays = 9999\npostings = 999\n"
        "filter_bytes = '1 MiB'\nadvertisements = 99\nframe_bytes = 9999\nnotification_bytes = 9999\n"
        "send_bytes = 99999\nwindow_bytes = 9999\nqueue_bytes = 99999\nplugins = 9\nscopes = 9\n"
        "scope_bytes = 99999\nsessions = 9\noutbox_bytes = 99999\ntransactions = 0\ntransaction_items = 9\n"
        "transaction_bytes = 999\nkeys = 99\nurgent_bytes = 999\nidentities = 9\naccess_bytes = 99999\n"
        "concept_bytes = 99999\npacket_bytes = 999\nalias_bytes = 999\norigins = 99\n");
    write_file("leaf.toml", "connect = 'unix://hub.sock'\ntoken_file = 'ann.token'\n"
                            "transaction_timeout = '9s'\nvote_session = 'ann/votes'\n"
                            "[[rule]]\nname = 'desk'\nwhen = 'n = 9'\npublish = true\nsession = 'ann/desk'\n"
                            "visibility = 'deferred'\ncontext = 'separate'\nforward = 'commit'\n"
                            "backward = 'mark-rollback'\nconsumption = 'on-return'\nproduction = 'independent'\n");

    rebeca_t *hub = open_broker(OPTIONS(.role = REBECA_TRANSIT, .config_file = "hub.toml"));
    rebeca_t *leaf = open_broker(OPTIONS(.config_file = "leaf.toml"));
    rebeca_subscription_t pairs = pull(hub, "n = 3");
    publish(leaf, 1);
    publish(leaf, 2);
    EQUAL(n_of(take(hub, pairs)), 3);
    OK(rebeca_close(leaf) || rebeca_close(hub));
}

TEST(its_keys_for_tls_and_metrics_are_taken) {
    write_file("ca.cnf", "[ca]\ndatabase = revoked\ncrlnumber = number\ndefault_md = default\n");
    write_file("revoked", "");
    write_file("number", "01\n");
    EQUAL(system("openssl req -x509 -newkey ed25519 -noenc -subj /CN=hub -keyout hub.key -out hub.pem 2>/dev/null && "
                 "openssl ca -config ca.cnf -name ca -cert hub.pem -keyfile hub.key -gencrl -crldays 1 -out crl.pem "
                 "2>/dev/null"),
          0);
    write_file("hub.toml", "listen = 'tls://127.0.0.1:0'\nmetrics = 'http://127.0.0.1:0'\n"
                           "[tls]\nca_file = 'hub.pem'\ncertificate_file = 'hub.pem'\nkey_file = 'hub.key'\n"
                           "client_ca_file = 'hub.pem'\nrevocation_file = 'crl.pem'\n"
                           "client_certificate_optional = true\n");
    OK(rebeca_close(open_broker(OPTIONS(.role = REBECA_TRANSIT, .config_file = "hub.toml"))));
}
