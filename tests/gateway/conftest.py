import pytest
from lab import Lab

CONFIG = """
    [node]
    pool = 1
    [secrets.TOKEN]
    env = "TOKEN"
    hosts = ["api.site.test", "misnamed.site.test"]
"""


@pytest.fixture(scope="session")
def lab():
    with Lab() as made:
        yield made


@pytest.fixture(scope="module")
def node(lab):
    with lab.node(CONFIG, {"TOKEN": "the-real-value"}) as running:
        yield running
    assert not lab.leftovers()
