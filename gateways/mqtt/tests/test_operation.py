"""Running unattended: outages, loops, scopes, health, the log, and logging in."""

import os
import socket
import subprocess

from lab import REBECA, eventually, free_port
from mosquitto import Mosquitto

BOTH_WAYS = "[[inbound]]\ntopic = 't'\n[[outbound]]\nfilter = 'n > 0'\ntopic = 't'\n"


def crosses_both_ways(server, broker):
    subscriber, listener = broker.subscribe("m > 0"), server.listen("t")
    broker.publish([{"n": 1}])
    assert listener.bodies(1) == [{"n": 1}]
    server.publish("t", {"m": 1})
    assert subscriber.next()["m"] == 1


def test_it_starts_while_both_sides_are_down_and_follows_their_restarts(lab, gateway):
    server, broker = Mosquitto(lab), lab.broker(start=False)
    running = gateway(BOTH_WAYS, server=server, broker=broker, waits=False)
    running.wait_for("peer down: Connection refused")
    running.wait_health({"healthy": False, "linked": False, "peer_up": False})
    server.start()
    broker.start()
    running.wait_ready()
    crosses_both_ways(server, broker)
    for side, state in [(server, "peer_up"), (broker, "linked")]:
        side.kill()
        running.wait_health({"healthy": False, state: False})
        side.start()
        running.wait_ready()
        crosses_both_ways(server, broker)
    assert running.stop() == 0
    assert running.health()["problem"] == "stopped"


def test_what_a_plain_route_drops_in_an_outage_is_counted(lab, gateway, server, broker):
    running = gateway(BOTH_WAYS)
    server.kill()
    running.wait_for("peer down")
    broker.publish([{"n": 1}] * 3)
    running.wait_health({"outbound.dropped": 3})
    server.start()
    running.wait_ready()
    broker.kill()
    running.wait_health({"linked": False})
    server.publish_all("t", [{"m": 1}] * 2)
    running.wait_health({"inbound.dropped": 2})


def test_a_server_that_never_accepts_does_not_hold_up_the_end(lab, broker):
    # With its backlog full, it answers no further client.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as mute, socket.create_connection(mute.getsockname()):
        config = f"rebeca.connect = '{broker.url}'\nmqtt.url = 'mqtt://127.0.0.1:{mute.getsockname()[1]}'\n{BOTH_WAYS}"
        running = lab.gateway("mqtt", config)
        running.wait_health({"linked": True, "peer_up": False})
        assert running.stop() == 0


def test_nothing_echoes_or_circles_between_two_gateways(gateway, server, broker):
    pair = [gateway(BOTH_WAYS, top=f"name = '{name}'") for name in "ab"]
    subscriber, listener = broker.subscribe("n > 0"), server.listen("t")
    broker.publish([{"n": 1}])
    server.publish("t", {"n": 2})
    for running in pair:
        running.wait_health(
            {"outbound.forwarded": 1, "inbound.looped": 2, "inbound.forwarded": 1, "outbound.looped": 2}
        )
    assert sorted(row["n"] for row in subscriber.take(3)) == [1, 2, 2]
    assert sorted(body["n"] for body in listener.bodies(3)) == [1, 1, 2]


def test_two_gateways_share_the_load_without_duplicates(lab, gateway, server):
    broker = lab.broker("[[scope]]\npath = 'pool'\nselector = true\nin = true\nout = true\ndelivery = 'one-of-n'")
    routes = "[[inbound]]\ntopic = 'in'\ngroup = 'g'\n[[outbound]]\nfilter = 'n > 0'\ntopic = 'out'"
    pair = [gateway(routes, rebeca="scopes = 'pool'", broker=broker) for _ in range(2)]
    subscriber, listener = broker.subscribe("m > 0"), server.listen("out")
    broker.publish([{"n": n} for n in range(1, 11)])
    server.publish_all("in", [{"m": m} for m in range(1, 11)])
    assert sorted(body["n"] for body in listener.bodies(10)) == list(range(1, 11))
    assert sorted(row["m"] for row in subscriber.take(10)) == list(range(1, 11))
    for running in pair:
        running.wait_health({"inbound.forwarded": 5, "outbound.forwarded": 5})


def test_the_interface_of_its_scope_decides_what_crosses(lab, gateway, server):
    broker = lab.broker("""
        [[scope]]
        path = 'edge'
        selector = "role = 'gateway'"
        in = 'public = TRUE'
        out = 'temp > 30'
        map_in = { remove = ['secret'] }
    """)
    routes = (
        "[[inbound]]\ntopic = 'in'\n[[outbound]]\ntopic = 'plain'\n[[outbound]]\ntopic = 'reliable'\nreliable = true"
    )
    refused = gateway(routes, top="name = 'other'", rebeca="scopes = 'edge'", broker=broker, waits=False)
    gateway(routes, rebeca="scopes = 'edge'\nattributes = { role = 'gateway' }", broker=broker)
    subscriber, listeners = broker.subscribe("temp > 0"), [server.listen("plain"), server.listen("reliable")]
    broker.publish([{"public": False}, {"public": True, "secret": 1}], "--reliable")
    assert [listener.bodies(1) for listener in listeners] == [[{"public": True}]] * 2
    server.publish_all("in", [{"temp": 20}, {"temp": 31}])
    assert subscriber.next()["temp"] == 31
    eventually(lambda: "selector" in refused.health().get("problem", ""))


def test_it_can_be_the_broker_itself(lab, server):
    url = f"tcp://127.0.0.1:{free_port()}"
    config = f"rebeca = {{ listen = '{url}', store = 'store' }}\nmqtt.url = '{server.url}'\n"
    lab.gateway("mqtt", config + "[[outbound]]\nfilter = 'n > 0'\ntopic = 't'\nreliable = true").wait_ready()
    listener = server.listen("t")
    assert lab.process([REBECA, "pub", "--connect", url, "--reliable", "n=1"]).wait() == 0
    assert listener.bodies(1) == [{"n": 1}]


def test_health_is_a_notification_that_stays_out_of_the_peer(gateway, server, broker):
    listener = server.listen("#")
    gateway("[[outbound]]\ntopic = 'all'", top="name = 'north'")
    health = broker.subscribe("type = 'gateway/health' AND healthy = TRUE").next()
    assert (health["gateway.name"], health["outbound.forwarded"]) == ("north", 0)
    broker.publish([{"n": 1}])
    assert listener.bodies(1) == [{"n": 1}]


def test_a_flood_of_bad_messages_makes_few_lines_and_forges_none(gateway, server):
    running = gateway("[[inbound]]\ntopic = 't'")
    server.publish("t", {"a\nforged": {"$bytes": "!"}})
    server.publish_all("t", ["oops"] * 2000)
    running.wait_health({"inbound.rejected": 2001})
    assert running.stop() == 0
    assert "a\\x0aforged" in running.wait_for("rejected a message")
    logged = sum("rejected a message" in line for line in running.log.all)
    left_out = sum(int(line.split()[-1]) for line in running.log.all if "lines left out" in line)
    assert logged < 200 and logged + left_out == 2001


def test_it_logs_in_over_tls_and_keeps_the_password_out_of_the_log(lab, broker):
    key, certificate, passwords = (lab.folder / name for name in ["key.pem", "certificate.pem", "passwords"])
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test",
         "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True, capture_output=True,
    )  # fmt: skip
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "ada", "sesame"], check=True)
    login = ["-u", "ada", "-P", "sesame", "--cafile", certificate]
    server = Mosquitto(lab, f"password_file {passwords}\ncertfile {certificate}\nkeyfile {key}", login).start()

    def start(keys):
        config = f"log = 'debug'\nrebeca.connect = '{broker.url}'\n[mqtt]\nurl = 'mqtts://127.0.0.1:{server.port}'\n"
        return lab.gateway(
            "mqtt", f"{config}username = 'ada'\n{keys}\n{BOTH_WAYS}", env={**os.environ, "WRONG": "sesame2"}
        )

    (lab.folder / "password").write_text("sesame\r\n", encoding="utf-8-sig")
    right = "password_file = 'password'"
    distrustful, wrong = start(right), start("password_env = 'WRONG'\nca_file = 'certificate.pem'")
    assert "certificate" in distrustful.wait_for("peer down")
    assert "Not authorized" in wrong.wait_for("peer down")
    running = start(f"{right}\nca_file = 'certificate.pem'").wait_ready()
    crosses_both_ways(server, broker)
    assert [each.stop() for each in [distrustful, wrong, running]] == [0, 0, 0]
    assert not [line for line in running.log.all + wrong.log.all if "sesame" in line]


def test_it_links_to_rebeca_over_mutual_tls(lab, server):
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=site", "-keyout", "site.key",
         "-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1", "-out", "site.pem"],
        check=True, capture_output=True, cwd=lab.folder,
    )  # fmt: skip
    own, url = "certificate_file = 'site.pem'\nkey_file = 'site.key'\n", f"tls://127.0.0.1:{free_port()}"
    broker = lab.broker(f"listen = '{url}'\n[tls]\n{own}client_ca_file = 'site.pem'", store=False)
    config = f"rebeca.connect = '{url}'\nmqtt.url = 'mqtt://127.0.0.1:{server.port}'\n{BOTH_WAYS}[rebeca.tls]\n"
    missing = lab.gateway("mqtt", f"{config}ca_file = 'missing.pem'")
    assert "missing.pem" in missing.wait_for("cannot read") and missing.wait() == 2
    nameless = lab.gateway("mqtt", f"{config}ca_file = 'site.pem'")
    nameless.wait_for("no certificate")
    assert nameless.stop() == 0
    lab.gateway("mqtt", f"{config}ca_file = 'site.pem'\n{own}").wait_ready()
    crosses_both_ways(server, broker)


def test_it_proves_its_identity_to_rebeca_by_a_token(lab, server):
    token = lab.file("the token of this gateway\n")
    broker = lab.broker(
        "[[role]]\nname = 'anonymous'\nbroker = true\n[[role]]\nname = 'gateway'\npublish = true\nreceive = true\n"
        f"[[identity]]\nname = 'plant'\nrole = 'gateway'\ntoken_file = '{token}'",
        store=False,
    )
    config = f"rebeca.connect = '{broker.url}'\nmqtt.url = 'mqtt://127.0.0.1:{server.port}'\n{BOTH_WAYS}"
    wrong = lab.gateway("mqtt", f"rebeca.token_env = 'T'\n{config}", env={**os.environ, "T": "the token of nobody"})
    assert "nobody" not in wrong.wait_for("no identity has that token")
    assert wrong.stop() == 0
    lab.gateway("mqtt", f"rebeca.token_file = '{token}'\n{config}").wait_ready()
    crosses_both_ways(server, broker)
