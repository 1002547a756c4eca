"""packaging/config.toml, with every setting turned on."""

import re

import pytest
import tomllib
from node import ROOT, Node

SHIPPED = (ROOT / "packaging/config.toml").read_text()
ALL_ON = re.sub(r"(?m)^#(?=\S)", "", SHIPPED).replace('"splox"', '"root"')


def test_the_node_starts_with_every_setting_on():
    config = ALL_ON.replace(":7419", ":0").replace(":7070", ":0").replace(":4222", ":9")
    with Node(config, {"SPLOX_GATEWAY_KEY": "the-operators-key"}, serve=False) as node:
        node.cli("certs", node.dir / "certs", "--host", "127.0.0.1")
        (node.dir / "packages").mkdir()
        node.start()
        assert node.json("status")["name"] == "node-1"
        assert node.cli("exec", "--", "echo", "up").stdout == b"up\n"


@pytest.mark.parametrize("table", ["", "node", "sandbox", "capacity", "retention", "rpc"])
def test_no_table_and_no_key_of_a_fixed_table_is_missing(table):
    with Node(f"{table}.unheard_of = 1".lstrip("."), serve=False) as node:
        refusal = node.cli("serve", check=False).stderr.decode()
    known = re.findall(r"\w+", refusal.split("here the keys are")[1])
    settings = tomllib.loads(ALL_ON)
    assert set(settings[table] if table else settings) == set(known)
