"""The URLs of compute_preview and compute_download."""

import json
import re
import subprocess
import time
from urllib.parse import urlsplit

import host
import pytest
from gateway.http.gateway_node import GatewayNode, connect, fetch
from gateway.http.test_shared_ports import serve
from node import Node, eventually


@pytest.fixture(scope="module")
def node():
    """Its URLs stay the same through a restart."""
    address = f"127.0.0.1:{host.reserve_port()}"
    with GatewayNode(f'ports_listen = "{address}"') as running:
        yield running


@pytest.fixture(scope="module")
def box(node):
    box = serve(node.sandbox())
    box.sh("echo hello > report.md")
    return box


def preview(box, **arguments):
    return box.ok("compute_preview", port=8000, **arguments)["url"]


def download(box, path="report.md", **arguments):
    return box.ok("compute_download", path=path, **arguments)["url"]


def test_a_preview_opens_the_page_that_was_named_for_an_hour(node, box):
    before = time.time()
    result = box.ok("compute_preview", port=8000, path="/menu/é (1).html?a=b%20c")
    url = result.pop("url")
    assert result == {"port": 8000, "expires_in_seconds": 3600}
    assert json.loads(fetch(url).data)["path"] == "/menu/%C3%A9%20%281%29.html?a=b%20c"
    [listed] = [s for s in node.json("sandbox", "ports", box.name) if url.startswith(s["url"])]
    assert before - 1 <= listed["expires_at"] / 1000 - 3600 <= time.time()


def test_a_download_has_a_url_for_an_hour_and_is_an_artifact(node, box):
    data = box.exec("sh", "-c", "head -c 3000001 /dev/urandom | tee big.bin").stdout
    result = box.ok("compute_download", path="~/big.bin")
    assert (result["filename"], result["expires_in_seconds"]) == ("big.bin", 3600)
    assert re.fullmatch(r"/[0-9a-f]{32}/big\.bin", urlsplit(result["url"]).path)
    box.sh("rm big.bin")
    assert fetch(result["url"]).data == data
    head = fetch(result["url"], "HEAD")
    assert (head.status, head.headers["Content-Length"]) == (200, "3000001")
    assert fetch(result["url"], "POST", b"x").status == 405
    assert node.cli("artifact", "get", result["artifact"], "-").stdout == data
    node.cli("artifact", "rm", result["artifact"])
    assert fetch(result["url"]).status == 404


def test_a_download_is_only_saved_and_never_has_the_consoles_origin(node, box):
    box.ok("compute_write_file", path="page.html", content="<script>alert(1)</script>")
    url = download(box, "page.html")
    headers = fetch(url).headers
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["Content-Disposition"].startswith("attachment;")
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Content-Security-Policy"].startswith("sandbox;")
    assert urlsplit(url).netloc != urlsplit(node.url).netloc
    assert node.ask(f"GET {urlsplit(url).path}").status == 404


@pytest.mark.parametrize("name", ['a"; b=c\\.txt', "x\r\nSet-Cookie: y", "ré sumé #1?%41'(2).pdf"])
def test_a_files_name_stays_text_in_the_url_and_the_headers(box, name):
    box.ok("compute_write_file", path=name, content="")
    url = download(box, name)
    assert re.fullmatch(r"[\w.:/%~-]+", url, re.ASCII)
    response = fetch(url)
    assert (response.status, response.data, response.headers["Set-Cookie"]) == (200, b"", None)
    _, (_, plain), (_, (_, _, encoded)) = response.headers.get_params(header="Content-Disposition")
    assert encoded.encode("latin-1").decode() == name and len(plain) == len(name.encode())


def test_curl_saves_a_download_under_its_name(box, tmp_path):
    subprocess.run(["curl", "-qsfOJ", "--noproxy", "*", download(box)], cwd=tmp_path, check=True)
    assert (tmp_path / "report.md").read_text() == "hello\n"


def test_each_url_expires_at_its_own_time_also_across_a_restart(node, box):
    short = [preview(box, expires_in_seconds=1), download(box, expires_in_seconds=1)]
    long = [preview(box, expires_in_seconds=86400), download(box, expires_in_seconds=86400)]
    node.kill()
    node.start()
    eventually(lambda: [fetch(url).status for url in short] == [404, 404])
    assert [fetch(url).status for url in long] == [200, 200]
    assert short[0] not in [share["url"] for share in node.json("sandbox", "ports", box.name)]
    preview(box), download(box)  # Making one deletes the records of those that have expired.
    for url, table in zip(short, ("shares", "download_links")):
        token = urlsplit(url).path.split("/")[1]
        assert host.query(node, f"SELECT * FROM {table} WHERE token = ?", token) == []


def test_a_previews_connections_end_when_it_expires(box):
    def begin():
        url = preview(box, path="endless", expires_in_seconds=1)
        client = connect(url)
        client.sendall(f"GET {urlsplit(url).path} HTTP/1.1\r\nHost: a\r\n\r\n".encode())
        return client if client.recv(12).endswith(b" 200") else client.close()

    with eventually(begin) as client:
        eventually(lambda: not client.recv(1 << 24), gap=0)


def test_an_agents_previews_and_the_operators_share_of_a_port_are_apart(node, box):
    shared = node.json("sandbox", "ports", box.name, "--share", "8000")[0]["url"]
    urls = [preview(box), preview(box)]
    assert len({shared, *urls}) == 3
    box.ok("compute_preview", port=8000, revoke=True)
    node.kill()
    node.start()
    assert [fetch(url).status for url in (shared, *urls)] == [200, 404, 404]
    urls = [shared, preview(box)]
    assert re.search(r"never\n.* in \d+", node.cli("sandbox", "ports", box.name).stdout.decode())
    assert node.json("sandbox", "ports", box.name, "--revoke", "8000") == []
    assert [fetch(url).status for url in urls] == [404, 404]


@pytest.mark.parametrize("seconds", [0, 86401])
def test_a_url_lasts_from_a_second_to_a_day(box, seconds):
    for tool, more in [("compute_preview", {"port": 8000}), ("compute_download", {"path": "f"})]:
        assert (
            "expires_in_seconds" in box.error(tool, expires_in_seconds=seconds, **more)["message"]
        )


def test_a_download_has_a_host_name_of_its_own_where_shares_do():
    address = f"127.0.0.1:{host.reserve_port()}"
    with GatewayNode(f'ports_listen = "{address}"\nports_url = "http://*.ports.test"') as node:
        box = node.sandbox()
        box.sh("echo hello > report.md")
        url = urlsplit(download(box))
        assert url.path == "/report.md"
        assert fetch(f"http://{address}{url.path}", headers={"Host": url.netloc}).data == b"hello\n"


def test_without_a_gateway_a_download_is_kept_and_says_why_it_has_no_url():
    with Node() as node:
        box = node.sandbox()
        box.sh("echo hello > report.md")
        result = box.ok("compute_download", path="report.md")
        assert (result["url"], result["filename"]) == (None, "report.md")
        assert "[gateway]" in result["message"]
        assert node.cli("artifact", "get", result["artifact"], "-").stdout == b"hello\n"
