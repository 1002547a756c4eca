"""The same commands on the same files give the same results under runc and in a sandbox."""

import platform
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from archives import entry
from compat.programs import GLIBC, MUSL, MUSL_PROBE
from compat.runc import run_in_runc
from images.conftest import ImageNode

pytestmark = pytest.mark.peers

MEMORY = 1 << 30


@pytest.fixture(scope="module")
def node():
    with ImageNode("[node]\npool = 0") as running:
        running.cli("exec", "--", "true")
        yield running


@pytest.fixture(scope="module")
def glibc(node):
    [tree] = node.state.glob("host-image/*")
    return "host", tree / "root", f"{tree}/usr:/usr"


@pytest.fixture(scope="module")
def musl(node):
    probe, loader = node.dir / "probe", f"lib/ld-musl-{platform.machine()}.so.1"
    subprocess.run(["musl-gcc", "-xc", "-", "-o", probe], input=MUSL_PROBE, text=True, check=True)
    files = {"bin/probe": probe, loader: Path("/", loader)}
    node.add_shop(
        "musl", *(entry(name, path.read_bytes(), mode=0o755) for name, path in files.items())
    )
    layers = sorted(
        node.state.glob("images/layers-1/*/root"), key=lambda path: (path / "bin").exists()
    )
    return "musl", ":".join(map(str, layers)), ""


def run_both(node, image, bundle, user, script):
    name, root, usr = image
    box = node.sandbox("--image", name, "--memory", str(MEMORY))
    with ThreadPoolExecutor() as threads:
        theirs = threads.submit(run_in_runc, bundle, root, usr, script, user, MEMORY)
        flags = "-s", box.name, "--user", user, "--cwd", "/tmp"
        done = node.cli("exec", *flags, "--", "sh", "-c", script, check=False, timeout=600)
    node.cli("sandbox", "rm", box.name)
    return (done.returncode, done.stdout.decode(), done.stderr.decode()), theirs.result()


@pytest.mark.parametrize(
    ("kind", "name"), [*(("glibc", n) for n in GLIBC), *(("musl", n) for n in MUSL)]
)
def test_a_program_does_the_same(request, node, tmp_path, kind, name):
    user, script, expected = {"glibc": GLIBC, "musl": MUSL}[kind][name]
    ours, theirs = run_both(node, request.getfixturevalue(kind), tmp_path, user, script)
    assert ours[:2] == theirs[:2] == (0, expected), (ours, theirs)


@pytest.mark.parametrize("module", ["test_os", "test_socket", "test_subprocess", "test_shutil"])
def test_cpythons_own_tests_pass_wherever_they_do_under_runc(node, glibc, tmp_path, module):
    command = f"env -u PYTHONPATH python3 -m test -v {module}"
    results = run_both(node, glibc, tmp_path, "user", f"{command} 2>&1")
    ours, theirs = (
        set(re.findall(r"\((test\.\w+\.[\w.]+)\)(?:\n.*)? \.\.\. ok$", out, re.M))
        for _, out, _ in results
    )
    assert len(theirs) > 100
    # A warning from another test's thread can land before the "ok", so such a test runs alone.
    for name in theirs - ours:
        alone = node.cli("exec", "--cwd", "/tmp", "--", "sh", "-c", f"{command} -m {name} 2>&1")
        assert re.search(rb"^Ran 1 test .*\n\nOK$", alone.stdout, re.M), alone.stdout


def test_nested_allows_chromiums_own_sandbox_and_fuse(node):
    box = node.sandbox("--nested")
    _, script, expected = GLIBC["chromium"]
    assert box.sh(script.replace("--no-sandbox", ""), cwd="/tmp") == expected
    fuse = "mkdir a b; echo through > a/f; unshare -Urm sh -c 'bindfs a b && cat b/f; umount b'"
    assert box.sh(fuse) == "through\n"
