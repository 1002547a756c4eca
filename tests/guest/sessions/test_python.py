"""compute_python behaves like a notebook's kernel."""

import base64
import uuid

import pytest


@pytest.fixture
def python(box):
    name = uuid.uuid4().hex
    return lambda code, **more: box.ok("compute_python", code=code, context=name, **more)


def test_state_persists_and_the_last_value_is_returned(python, box):
    first = python("import os, sys\nx = 20\nprint('año'); os.system('echo e >&2')\nx + 1")
    assert (first["stdout"], first["stderr"], first["value"]) == ("año\n", "e\n", "21")
    assert (first["status"], first["error"], first["images"]) == ("ok", None, [])
    assert python("x *= 2")["value"] is None
    assert python("\ufeffif x:\r\n    x += 2\r\nx")["value"] == "42"
    assert "NameError" in box.ok("compute_python", code="x")["error"]


@pytest.mark.parametrize(
    "code, said",
    [
        ("def f():\n    1 / 0\nf()", "    1 / 0\n"),
        ("x = 0\nif", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("input()", "EOFError"),
        ("raise ValueError('\\ud800' * 100000)", "omitted"),
    ],
)
def test_an_exception_is_a_result_with_only_the_callers_frames(python, code, said):
    python("x = 5")
    result = python(code)
    assert result["status"] == "error" and said in result["error"]
    assert "splox_context" not in result["error"]
    assert python("x")["value"] == "5"


@pytest.mark.parametrize(
    "code", ["while True: pass", "os.system('sleep 40'); time.sleep(40)", "await asyncio.sleep(40)"]
)
def test_a_timeout_keeps_the_variables(python, code):
    python("import asyncio, os, time; x = 5")
    result = python(f"print('begun')\n{code}", timeout=1)
    assert (result["status"], result["stdout"]) == ("timeout", "begun\n")
    after = python("await asyncio.sleep(0)\nx")
    assert (after["value"], after["restarted"]) == ("5", False)


def test_an_interpreter_that_dies_is_replaced(python):
    result = python("import os; os._exit(7)")
    assert result["status"] == "exited" and "status 7" in result["message"]
    assert python("1")["restarted"]


def test_what_the_code_defines_works_in_a_process_pool(python):
    code = "import multiprocessing as m\ndef f(n): return n * n\nm.Pool(2).map(f, [1, 2, 3])"
    assert python(code)["value"] == "[1, 4, 9]"


def test_code_can_call_tools(python):
    code = "from tools.compute import compute_shell\ncompute_shell('echo inner')['stdout']"
    assert python(code)["value"] == "'inner\\n'"


def test_figures_and_picture_values_come_back_as_images(python):
    drawn = python("import matplotlib.pyplot as p\np.plot([1, 4, 9]); p.show()")
    [image] = drawn["images"]
    assert image["media_type"] == "image/png"
    assert base64.b64decode(image["data"]).startswith(b"\x89PNG")
    [photo] = python("from PIL import Image\nImage.new('RGB', (4, 4))")["images"]
    assert photo["media_type"] == "image/png" and photo != image


def test_a_missing_python_is_named(sandbox):
    box = sandbox()
    box.sh("rm -f /usr/bin/python3 /usr/local/bin/python3", user="root")
    assert "python3" in box.error("compute_python", code="1")["message"]
