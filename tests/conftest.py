import os
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gate.demo.stage import EmbeddedBroker
from loadtest.faults import BROKER_SETTINGS
from tests.support.browser import chromium, chromium_path
from tests.support.kafka import Kafka, missing_tools
from tests.support.models import level_pack

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("GATE_TESTS_NO_SKIP"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which is read in place."""
    folder = Path(os.environ.get("GATE_TEST_DATA", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip(f"the reference data is not in {folder}")
    return folder


@pytest.fixture(scope="session")
def java():
    if missing := missing_tools():
        pytest.skip(f"needs {' and '.join(missing)}")


@pytest.fixture(scope="session")
def kafka(java):
    with Kafka(settings=BROKER_SETTINGS | {"auto.create.topics.enable": "false"}) as broker:
        yield broker


@pytest.fixture(scope="module")
def browser():
    if not (chromium_path() and shutil.which("npm")):
        pytest.skip("needs Chromium and npm")
    with chromium() as running:
        yield running


@pytest.fixture
def name():
    return f"topic-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def topic(kafka, name):
    return kafka.create(name)


@pytest.fixture(params=["embedded", "apache"])
def any_broker(request, name):
    """The address of each kind of broker, where the topic `name` has four partitions."""
    if request.param == "embedded":
        broker = EmbeddedBroker()
        broker.create(name)
    else:
        broker = request.getfixturevalue("kafka")
        broker.create(name, 4)
    yield broker.address  # The embedded broker lives while this frame does


@pytest.fixture
def pack(tmp_path):
    return level_pack(tmp_path / "levels")


@pytest.fixture(scope="session")
def servers():
    return ROOT / "rules" / "servers"
