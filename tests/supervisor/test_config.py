import json
import re

import pytest
from node import ROOT, Node, eventually

EVERY_KEY = """
# Año nuevo
[node]
name = "nœud é"
group = "daemon"
pool = 1
first_id = 1610612736
id_ranges = 3
tool_timeout = "1500ms"

[sandbox]
memory = "256Mi"
cpus = 1.5
pids = 77
disk = "64M"

[providers."démo"]
api = "script"
file = "réponses.json"

[providers.local]
api = "openai-chat"
base_url = "http://127.0.0.1:9/v1"
api_key_env = "UNSET_KEY"
stall_timeout = 5
max_attempts = 1

[endpoints.one]
api = "openai-chat"
base_url = "http://127.0.0.1:9/v1"
api_key_file = "absent.key"
"""

HARNESS = {
    "tools/t.py": "import time\ndef hang(): time.sleep(999)",
    "programs/splox/main.py": """
        from splox import agent
        agent("Endpoint", model="m", text_llm_endpoint_id="one")
        agent("Local", model="m", provider="local")
        agent("Demo", model="m", provider="démo")
    """,
}


def refusal(config):
    with Node(serve=False) as node:
        node.config.write_bytes(config if isinstance(config, bytes) else config.encode())
        done = node.cli("serve", check=False, timeout=20)
        assert done.returncode == 1
        assert not node.state.exists()
        return done.stderr.decode()


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n")])
def test_every_key_takes_effect_however_the_file_was_saved(start, newline):
    with Node(serve=False) as node:
        node.config.write_bytes((start + EVERY_KEY.replace("\n", newline)).encode())
        (node.dir / "réponses.json").write_bytes(f'{start}[{{"text": "sí"}}]{newline}'.encode())
        node.start()
        assert node.json("status")["name"] == "nœud é"
        assert (node.state / "node.sock").group() == "daemon"
        eventually(lambda: node.json("status")["pooled"] == 1)

        box = node.sandbox(harness=HARNESS)
        info = node.json("sandbox", "inspect", box.name)
        assert info["first_host_id"] in range(1610612736, 1610612736 + 3 * 65536, 65536)
        limits = {"memory_bytes": 256 << 20, "cpus": 1.5, "pids": 77, "disk_bytes": 64 << 20}
        assert {key: info["spec"][key] for key in limits} == limits
        assert "after 1.5 s" in box.error("t__hang")["message"]

        assert box.run("hi")[-1]["text"] == "sí"
        for agent, said in (
            ("Local", "UNSET_KEY is not set"),
            ("Endpoint", f"{node.dir}/absent.key"),
        ):
            assert said in json.dumps(box.run("hi", "--agent", agent)[-1]["error"])
        assert b"raise id_ranges" in node.cli("sandbox", "create", "fourth", check=False).stderr


@pytest.mark.parametrize(
    "config, said",
    [
        ("\n[node]\npol = 1", ':3: node.pol is not a known key. The nearest is "pool"'),
        ("\ufeff\r\n[sandbx]\r\n", ':2: sandbx is not a known key. The nearest is "sandbox"'),
        (
            '[providers.a]\nbaseurl = "x"',
            ':2: providers.a.baseurl is not a known key. The nearest is "base_url"',
        ),
        ("node = 1", ":1: node must be a table"),
        ("[node]\nname = 1", ":2: node.name must be text"),
        ('[node]\npool = "2"', ":2: node.pool must be a whole number from 0 to 256"),
        ('[node]\ngroup = "no-such"', ':2: node.group names the group "no-such"'),
        ("[node]\nfirst_id = 0", ":2: node.first_id must be a whole number from 65536"),
        ("[node]\nfirst_id = 4294000000", ":1: node asks for ids beyond 2^32"),
        ("[node]\ntool_timeout = nan", ":2: node.tool_timeout must be a time above zero"),
        ('[node]\ntool_timeout = "soon"', ":2: node.tool_timeout must be a time above zero"),
        ("[sandbox]\nmemory = 512", ":2: sandbox.memory must be a size in quotes"),
        ('[sandbox]\nmemory = "512"', ":2: sandbox.memory must be from 16 MiB to 4 TiB"),
        ('[sandbox]\ndisk = "5T"', ":2: sandbox.disk must be from 16 MiB to 4 TiB"),
        ("[sandbox]\ncpus = 0.001", ":2: sandbox.cpus must be a number from 0.01 to 4096"),
        ("[sandbox]\ncpus = true", ":2: sandbox.cpus must be a number from 0.01 to 4096"),
        ("[sandbox]\npids = 2", ":2: sandbox.pids must be a whole number from 8"),
        ('[models."a*"]\n\nefort = []', ":3: models.a*.efort is not a known key"),
        ('[models.a]\nomit = ["heat"]', ':2: models.a.omit has "heat", which is not one of'),
        ("[providers.a]", ":1: providers.a needs api"),
        ('[providers.a]\napi = "x"', ":2: providers.a.api must be one of openai-chat"),
        ('[providers.a]\napi = "script"', ":1: providers.a needs file"),
        ('[endpoints.a]\napi = "openai-chat"\nbase_url = "x"', ":1: endpoints.a needs a base_url"),
        (
            '[providers.openai]\napi_key_env = "A"\napi_key_file = "b"',
            ":1: providers.openai has both",
        ),
        ("[node]\npool = 1\npool = 2", ":3: "),
        ('[node]\nname = "año"'.encode("latin-1"), ":2: "),
    ],
)
def test_a_bad_config_is_refused_with_its_line(config, said):
    assert "config.toml" + said in refusal(config)


def test_the_manual_names_every_key():
    manual = "".join(
        (ROOT / "docs/reference" / page).read_text()
        for page in ("configuration.md", "providers.md")
    )
    for table in ("node", "sandbox", "providers.a"):
        keys = re.search(r"the keys are (.*)\.", refusal(f"[{table}]\nunknown = 1"))[1]
        assert [key for key in keys.split(", ") if f"`{key}`" not in manual] == []
