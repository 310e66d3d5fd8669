"""These tests capture packets and take fixed ports, so they run only in a network of their own."""

import os

import pytest
from lab import Lab


@pytest.fixture(scope="session", autouse=True)
def isolated():
    assert os.environ.get("ISOLATED_NETWORK") == os.readlink("/proc/self/ns/net"), "run `make test-observers`"


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab
