"""--net allow."""

import base64
import hashlib
import os
import random
import signal
import subprocess
import zipfile

import host
import pytest
from archives import BUSYBOX, entry, tar
from debs import make_mirror
from lab import NODE, OTHER, PRIVATE, PUBLIC, PUBLIC6, child_named
from node import Node, eventually
from remote.tls_node import TlsNode
from unprivileged import UnprivilegedNode

CURL = "curl -sS --max-time 20"
RAW = """python3 -c 'import os, socket, sys
proxy = socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].split(":")[2])), 20)
proxy.sendall(sys.stdin.buffer.read())
proxy.shutdown(socket.SHUT_WR)
sys.stdout.buffer.write(proxy.makefile("rb").read())'"""


def get(box, url, flags=""):
    return box.ok("compute_exec", command=f"{CURL} {flags} {url}")


def with_authority(lab, box):
    box.ok("compute_write_file", path="ca.pem", content=lab.authority.read_text())
    return box


def test_without_rules_there_is_no_way_out_and_no_gateway(lab):
    with lab.node() as node:
        box = node.sandbox()
        assert box.info()["spec"]["net"] == "none" and "proxy" not in box.sh("env")
        assert get(box, f"http://{PUBLIC}/hello")["exit_code"] == 7
        assert "has no network" in get(box, "http://a.test")["message"]
        assert child_named(node, "splox-gateway") is None


def test_only_what_a_rule_names_is_reached(lab, sandbox):
    rules = "*.site.test:443", "plain.test", f"{OTHER}/32:8080", "six.example", f"[{PUBLIC6}]:80"
    box = with_authority(lab, sandbox(*(f"--allow={rule}" for rule in rules)))
    allowed = "https://api.site.test", "http://PLAIN.test:8080", f"http://{OTHER}:8080"
    for url in *allowed, "http://six.example", f"http://[{PUBLIC6}]":
        assert get(box, f"{url}/hello", "--cacert ca.pem")["stdout"] == "hello\n", url
    lab.seen.clear()
    for url in "http://api.site.test", "https://site.test", f"http://{OTHER}", f"http://{PUBLIC}":
        assert "no rule allows it" in get(box, f"{url}/hello", "-f")["message"], url
    assert get(box, f"http://{OTHER}:8080/hello", "--noproxy '*'")["exit_code"] == 7
    get(box, "http://never-looked-up.test")
    assert not lab.seen and "never-looked-up" not in lab.queries.read_text()
    assert get(box, "http://plain.test/hello", "--noproxy '*'")["stdout"] == "hello\n"


def test_a_refusal_tells_the_agent_how_to_allow_it_and_is_audited(node, sandbox):
    box = sandbox("--net", "allow")
    fix = f"splox-node sandbox network {box.name} --allow api.site.test"
    assert f"`{fix}:80`" in get(box, "http://api.site.test/")["stdout"]
    assert f"`{fix}:443`" in get(box, "https://api.site.test/")["message"]
    assert fix in box.ok("compute_shell", command=f"{CURL} https://api.site.test")["message"]
    assert "message" not in box.ok("compute_exec", command="false")
    job = box.ok("compute_exec", command=f"{CURL} https://late.test", background=True)["job"]
    eventually(lambda: "late.test:443" in str(node.lines("audit", "-s", box.name)))
    assert "message" not in box.ok("compute_exec", command="false")
    assert "late.test" in box.ok("compute_job", job=job, action="wait")["message"]
    audited = [each for each in node.lines("audit", "-s", box.name) if each["action"] == "egress"]
    assert [each["host"] for each in audited][:2] == ["api.site.test:80", "api.site.test:443"]
    ephemeral = node.refusal("exec", "--allow", "a.test", "--", "curl", "-s", "https://b.test")
    assert "refused a connection to b.test:443" in ephemeral and "`--allow b.test:443`" in ephemeral


@pytest.mark.parametrize(
    "name, address, what",
    [
        ("inner.test", PRIVATE, "a private address"),
        ("self.test", NODE, "an address of the node itself"),
        ("localhost", "127.0.0.1", "an address of the node itself"),
    ],
)
def test_a_name_that_leads_inside_needs_its_address_named(lab, node, sandbox, name, address, what):
    box = sandbox("--allow", "*", "--allow", "0.0.0.0/0")
    lab.seen.clear()
    for target in name, address:
        assert what in get(box, f"http://{target}/hello", "-f --noproxy ''")["message"]
    assert not lab.seen
    node.cli("sandbox", "network", box.name, "--allow", f"{address}:80")
    assert get(box, f"http://{name}/hello", "--noproxy ''")["stdout"] == "hello\n"


def test_rules_change_live_and_are_kept(node, sandbox):
    box = sandbox()
    changed = node.json("sandbox", "network", box.name, "--allow", "A.test", "--allow", "b.test")
    assert (changed["net"], changed["allow"]) == ("allow", ["a.test", "b.test"])
    jobs = {}
    for name, flags in ("a", ""), ("a", "--proxytunnel"), ("b", ""):
        command = f"curl -sN {flags} http://{name}.test/stream"
        jobs[job := box.ok("compute_exec", command=command, background=True)["job"]] = name
        eventually(
            lambda job=job: "begun" in str(box.ok("compute_job", job=job, action="read", offset=0))
        )
    node.cli("sandbox", "network", box.name, "--revoke", "a.test")
    for job, name in jobs.items():
        state = box.ok("compute_job", job=job, action="wait", timeout=20 if name == "a" else 0.1)
        assert (state["status"] == "running") == (name == "b")
    assert "no rule a.test" in node.refusal("sandbox", "network", box.name, "--revoke", "a.test")
    node.cli("sandbox", "stop", box.name)
    node.cli("sandbox", "network", box.name, "--allow", "c.test")
    node.cli("sandbox", "start", box.name)
    assert box.sh(f"{CURL} http://b.test/hello http://c.test/hello") == "hello\n" * 2
    proxy = box.sh("echo -n $http_proxy")
    assert node.json("sandbox", "network", box.name, "--net", "none")["allow"] == []
    assert get(box, "http://b.test/hello", f"--proxy {proxy}")["exit_code"] == 7


@pytest.mark.parametrize(
    "spec, cause",
    [
        ("--net open", "none, allow or routed"),
        ("--net none --allow a.test", "cannot go with --allow"),
        ("--allow https://a.test/x", "only the host"),
        ("--net routed --allow a.test", "IPv4 addresses"),
    ],
)
def test_a_bad_network_is_refused(node, spec, cause):
    assert cause in node.refusal("sandbox", "create", "bad", *spec.split())


def test_large_bodies_pass_both_ways_in_every_framing(lab, sandbox):
    data = random.Random(6).randbytes(3_000_001)
    (lab.files / "large").write_bytes(data)
    box = with_authority(lab, sandbox("--allow", "*.site.test", "--secret", "TOKEN"))
    curl = f"{CURL} --cacert ca.pem"
    sums = box.sh(f"""cat $SSL_CERT_FILE >> ca.pem
        for site in http://www.site.test https://www.site.test https://api.site.test; do
        {curl} $site/large -o file $site/hello -o /dev/null
        {curl} -I $site/large $site/large >/dev/null
        sha256sum < file
        {curl} --data-binary @file $site/echo | tail -c {len(data)} | sha256sum
        {curl} -X POST -T - $site/echo < file | tail -c {len(data)} | sha256sum; done""")
    assert sums.split()[::2] == [hashlib.sha256(data).hexdigest()] * 9


def test_requests_on_one_connection_are_each_judged_and_rewritten(lab, box_of_a):
    lab.seen.clear()
    ask = "GET http://{}/hello HTTP/1.1\r\nHost: elsewhere\r\nProxy-Authorization: x\r\n\r\n".format
    answer = box_of_a.sh(
        RAW, stdin=ask("a.test") + ask("a.test:8080") + ask("b.test") + ask("a.test")
    )
    assert answer.count("\r\n\r\nhello\n") == 2 and "403 splox-node" in answer
    assert [(line, dict(headers)) for line, headers, _ in lab.seen] == [
        ("GET /hello HTTP/1.1", {"Host": name}) for name in ("a.test", "a.test:8080")
    ]
    upgrade = "GET http://a.test/stream HTTP/1.1\r\nUpgrade: x\r\nConnection: upgrade\r\n\r\nping\n"
    assert box_of_a.sh(RAW, stdin=upgrade).endswith("begun\nPING\n")


@pytest.fixture(scope="module")
def box_of_a(node):
    return node.sandbox("--allow", "a.test", "--allow", "absent.example")


@pytest.mark.parametrize(
    "request_, answer",
    [
        ("\x16\x03 not HTTP\r\n\r\n", "400"),
        ("GET /hello HTTP/1.1\r\n\r\n", "400"),
        ("CONNECT a.test HTTP/1.1\r\n\r\n", "400"),
        ("CONNECT a.test:99999 HTTP/1.1\r\n\r\n", "400"),
        (
            "PUT http://a.test HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
            "400",
        ),
        ("POST http://a.test/ HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "400"),
        ("GET http://a.test/ HTTP/1.1\r\n" + "A: b\r\n" * 40000, "400"),
        ("GET http://a.test@b.test/ HTTP/1.1\r\n\r\n", "403"),
        (
            "GET http://a.test:81/ HTTP/1.1\r\n\r\n",
            "502 splox-node: the node cannot reach a.test:81: Connection refused",
        ),
        ("CONNECT absent.example:443 HTTP/1.1\r\n\r\n", "502"),
    ],
    ids=range(10),
)
def test_a_bad_request_is_answered_and_passed_to_nobody(lab, box_of_a, request_, answer):
    lab.seen.clear()
    assert box_of_a.sh(RAW, stdin=request_).startswith(f"HTTP/1.1 {answer}") and not lab.seen


def test_a_rule_that_is_revoked_while_the_proxy_connects_lets_nothing_through(lab, node, sandbox):
    box = sandbox("--allow", "a.test")
    lab.seen.clear()
    lab.world.sh(
        "nft 'table inet slow { chain in {"
        " type filter hook input priority 0; tcp dport 80 drop; }; }'"
    )
    try:
        job = box.ok("compute_exec", command=f"{CURL} a.test/echo -d x", background=True)["job"]
        eventually(lambda: lab.home.sh("ss -Ht state syn-sent"))
        node.cli("sandbox", "network", box.name, "--revoke", "a.test")
        assert box.ok("compute_job", job=job, action="wait")["exit_code"] == 56
    finally:
        lab.world.sh("nft delete table inet slow")
    assert not lab.seen and not lab.home.sh("ss -Ht state syn-sent")


def test_a_tunnel_passes_urgent_data_and_a_reset(lab, box_of_a):
    assert get(box_of_a, "http://a.test/reset")["exit_code"] == 56
    script = """import socket
proxy = socket.create_connection(("127.0.0.1", 61080), 20)
proxy.sendall(b"CONNECT a.test:80 HTTP/1.1\\r\\n\\r\\nGET /stream HTTP/1.1\\r\\n\\r\\n")
proxy.sendall(b"x" * 500000)
proxy.send(b"!", socket.MSG_OOB)
proxy.sendall(b"after\\n")
proxy.shutdown(socket.SHUT_WR)
print(proxy.makefile().read()[-8:], end="")"""
    assert box_of_a.sh("python3", stdin=script) == "X!AFTER\n"


def test_a_port_that_is_taken_refuses_the_change(node, sandbox):
    box = sandbox()
    job = box.ok("compute_exec", command="python3 -m http.server 61080", background=True)["job"]
    eventually(lambda: get(box, "localhost:61080")["exit_code"] == 0)
    assert "port 61080" in node.refusal("sandbox", "network", box.name, "--allow", "a.test")
    box.ok("compute_job", job=job, action="kill")
    node.cli("sandbox", "network", box.name, "--allow", "a.test")
    assert get(box, "a.test/hello")["stdout"] == "hello\n"


def test_apt_pip_npm_and_git_need_no_set_up(lab, sandbox):
    make_mirror(lab.files / "debian", "greet", {"usr/bin/greet": "#!/bin/sh\necho from apt\n"})
    (lab.files / "simple/greet").mkdir(parents=True)
    with zipfile.ZipFile(lab.files / "simple/greet/greet-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greet.py", "print('from pip')")
        wheel.writestr(
            "greet-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1"
        )
        wheel.writestr("greet-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("greet-1.dist-info/RECORD", "")
    manifest = entry("package/package.json", b'{"name": "greet", "version": "1.0.0"}')
    (lab.files / "greet.tgz").write_bytes(
        tar(manifest, entry("package/index.js", b"console.log('from npm')"))
    )
    history = """git init -q repo; cd repo
        git -c user.name=a -c user.email=a@b.test commit -qm 'from git' --allow-empty
        git update-server-info"""
    subprocess.run(["sh", "-ec", history], cwd=lab.files, check=True)

    # With a secret for it, the mirror is trusted through the node's authority.
    box = sandbox("--allow", "*.site.test", "--secret", "TOKEN")
    database = """mkdir -p /etc/apt/apt.conf.d /var/lib/dpkg/updates /var/log/apt
        touch /var/lib/dpkg/status
        echo 'deb [trusted=yes] http://www.site.test/debian ./' > /etc/apt/sources.list
        echo 'deb [trusted=yes] https://api.site.test/debian ./' >> /etc/apt/sources.list"""
    update = "apt-get update -o APT::Update::Error-Mode=any"
    box.sh(f"{database}\n{update} && apt-get install -y greet", user="root")
    assert box.sh("""set -e; greet
        pip install -q --target . --index-url https://api.site.test/simple greet; python3 -m greet
        export npm_config_fetch_retries=0 npm_config_audit=false npm_config_update_notifier=false
        npm install https://api.site.test/greet.tgz >&2; node -r greet -e ''
        git clone -q https://api.site.test/repo/.git; git -C repo log --format=%s
    """).splitlines() == ["from apt", "from pip", "from npm", "from git"]


def test_an_image_with_only_busybox_has_the_network_too(node):
    node.cli("image", "import", "tiny", "-", stdin=tar(*BUSYBOX))
    fetch = ["wget", "-qO-", "http://a.test/hello"]
    for _ in range(2):  # The second is from the pool.
        assert (
            node.cli("exec", "--image", "tiny", "--allow", "a.test", "--", *fetch).stdout
            == b"hello\n"
        )


def test_an_upstream_proxy_is_used_after_the_rules(lab):
    proxy = f"http://me:p%40ss@{PRIVATE}:8080"
    with lab.node(
        env={"http_proxy": proxy, "HTTPS_PROXY": proxy, "no_proxy": "??, .direct.test"}
    ) as node:
        box = with_authority(lab, node.sandbox("--allow", "far.example", "--allow", "*.test"))
        lab.seen.clear()
        box.sh(
            f"{CURL} --cacert ca.pem http://far.example/echo https://far.example/hello"
            " a.direct.test/hello"
        )
        assert "private address" in get(box, "http://inner.test/hello")["stdout"]
        assert "no rule" in get(box, "http://near.example/hello")["stdout"]
    credentials = "Basic " + base64.b64encode(b"me:p@ss").decode()
    assert [(line, headers["Proxy-Authorization"]) for line, headers, _ in lab.seen] == [
        ("GET http://far.example/echo HTTP/1.1", credentials),
        ("CONNECT far.example:443 HTTP/1.1", credentials),
        ("GET /hello HTTP/1.1", None),
        ("GET /hello HTTP/1.1", None),
    ]


def test_the_gateway_has_no_privileges_and_is_restarted(node, sandbox):
    box = sandbox("--allow", "a.test")
    for _ in range(2):
        assert get(box, "http://a.test/hello")["stdout"] == "hello\n"
        pid = child_named(node, "splox-gateway")
        status = dict(line.split(":", 1) for line in host.read(f"/proc/{pid}/status").splitlines())
        assert "0" not in status["Uid"].split() + status["Gid"].split()
        assert int(status["CapPrm"], 16) == 0 and "TOKEN" not in host.read(f"/proc/{pid}/environ")
        os.kill(pid, signal.SIGKILL)
        eventually(lambda pid=pid: child_named(node, "splox-gateway") not in (pid, None))


def test_a_request_made_while_the_supervisor_is_down_waits_for_the_next(node, sandbox, tmp_path):
    box = sandbox("--allow", "a.test", "--mount", f"{tmp_path}:/mnt")
    paused = sandbox("--allow", "a.test")
    node.cli("sandbox", "pause", paused.name)
    command = f"until [ -e /mnt/go ]; do sleep .02; done; {CURL} http://a.test/hello"
    job = box.ok("compute_exec", command=command, background=True)["job"]
    gateway = child_named(node, "splox-gateway")
    node.kill()
    eventually(lambda: not host.read(f"/proc/{gateway}/cmdline"))
    (tmp_path / "go").touch()
    eventually(lambda: host.running(node, f"{CURL} http://a.test/hello"))
    node.start()
    assert "hello" in str(box.ok("compute_job", job=job, action="wait"))
    node.cli("sandbox", "resume", paused.name)
    assert get(paused, "http://a.test/hello")["stdout"] == "hello\n"


def test_the_gateway_keeps_nothing_of_finished_connections_or_sandboxes(node, box_of_a):
    def descriptors():
        return len(os.listdir(f"/proc/{child_named(node, 'splox-gateway')}/fd"))

    get(box_of_a, "http://a.test/hello")
    before = descriptors()
    box = node.sandbox("--allow", "a.test")
    many = "-Z --parallel-immediate 'http://{a,b}.test/hello?[1-40]'"
    assert box.sh(f"{CURL} {many}; {CURL} -p {many}; true").count("hello\n") == 80
    box.ok("compute_exec", command="curl -s http://a.test/stream", background=True)
    node.cli("sandbox", "rm", box.name)
    eventually(lambda: descriptors() <= before)


def test_a_node_that_exits_when_idle_stays_while_a_sandbox_needs_its_proxy():
    with Node() as node:
        box = node.sandbox("--net", "allow")
        node.kill()
        node.start_until_idle(0.2)
        assert node.outlasts_an_idle_node(0.5)
        node.cli("sandbox", "stop", box.name)
        assert node.process.wait(30) == 0


def test_without_root_the_proxy_works_and_routing_is_refused(lab):
    with lab.node(kind=UnprivilegedNode) as node:
        assert get(node.sandbox("--allow", "a.test"), "http://a.test/hello")["stdout"] == "hello\n"
        assert "runs as root" in node.refusal("exec", "--net", "routed", "--", "true")


def test_a_tenant_allows_only_what_it_is_granted(lab):
    with lab.node(
        kind=lambda _, env: TlsNode(acme='allow = ["*.site.test", "0.0.0.0/0:80"]')
    ) as node:
        acme = node.client("acme")
        box = acme.sandbox("--allow", "www.site.test:80", "--allow", f"{OTHER}:80")
        assert get(box, "http://www.site.test/hello")["stdout"] == "hello\n"
        for asked in (
            "--allow=*",
            "--allow=a.test",
            f"--allow={PRIVATE}:80",
            f"--allow={NODE}:80",
            "--net=routed",
        ):
            assert "[clients.acme]" in acme.refusal("exec", asked, "--", "true")
        assert "[clients.acme]" in acme.refusal("sandbox", "network", box.name, "--allow=a.test")
        assert f"network {box.name}@acme --allow" in get(box, "http://a.test")["stdout"]
        node.cli("sandbox", "network", f"{box.name}@acme", "--allow=a.test")
        acme.cli("sandbox", "network", box.name, "--revoke", f"{OTHER}:80")
        assert get(box, "http://a.test/hello")["stdout"] == "hello\n"
