"""The fixtures of every gateway's tests."""

import pytest
from lab import Lab


@pytest.fixture
def lab(tmp_path):
    """Processes and files that end with the test."""
    with Lab(tmp_path) as lab:
        yield lab


@pytest.fixture(scope="session")
def shared_lab(tmp_path_factory):
    """The same, for servers that many tests share."""
    with Lab(tmp_path_factory.mktemp("shared")) as lab:
        yield lab
