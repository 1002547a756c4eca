import pytest
from supervisor.ssh.sshd import Sshd


@pytest.fixture(scope="module")
def sshd():
    with Sshd() as running:
        yield running
