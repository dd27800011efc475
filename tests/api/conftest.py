import pytest

from dashboard.history.demo import demo_incident
from dashboard.sources.demo import read_demo
from tests.support.api import started


@pytest.fixture(scope="session")
def demo_service():
    return started(read_demo())


@pytest.fixture(scope="session")
def incident_service():
    snapshot, history = demo_incident()
    return started(snapshot, history=lambda: history.up_to(snapshot.now))
