import pytest
from mosquitto import Mosquitto


@pytest.fixture
def server(lab):
    return Mosquitto(lab).start()


@pytest.fixture
def broker(lab):
    # A broker that has started takes reliable notifications only after two fifths of this.
    return lab.broker("ack_timeout = '1s'")


@pytest.fixture
def gateway(lab, broker, server):
    """Starts a gateway with these routes, and waits until it is ready."""

    def start(routes, top="", rebeca="", mqtt="", broker=broker, server=server, waits=True):
        config = f"{top}\n[rebeca]\nconnect = '{broker.url}'\n{rebeca}\n[mqtt]\nurl = '{server.url}'\n{mqtt}\n{routes}"
        started = lab.gateway("mqtt", config)
        return started.wait_ready() if waits else started

    return start
