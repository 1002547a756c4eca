import pytest
from gateway.http.gateway_node import GatewayNode


@pytest.fixture(scope="module")
def node():
    with GatewayNode() as running:
        yield running
