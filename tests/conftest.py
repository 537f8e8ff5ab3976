import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=20,
    suppress_health_check=HealthCheck,
    phases=[Phase.explicit, Phase.generate],
    report_multiple_bugs=False,
)
settings.load_profile("repeatable")
# The tests expect English unless they ask for another language.
os.environ.pop("CUTLINE_LANG", None)


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="rewrite tests/frozen/snapshots from this code")


@pytest.fixture(scope="session")
def reference_data():
    folder = Path(__file__).resolve().parents[1] / "../shared/data"
    if not (folder / "expected.json").is_file():
        pytest.skip("the reference data sets are not shipped with the project, and are not beside this checkout")
    return folder.resolve()
