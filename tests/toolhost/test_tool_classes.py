"""Which of a file's classes and functions are tools, and how long an instance lives."""

import json
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

CART = '''
    scope = "run"

    def total(prices): return sum(prices)

    class Cart:
        """One cart for
        the run."""

        def __init__(self): self.prices = []

        def put(self, price: int, count: int = 1) -> int:
            """Put in an item.

            Args:
                price: In cents.
            """
            self.prices += [price] * count
            return total(self.prices)

        async def empty(self): self.prices.clear()

        @staticmethod
        def currency(): return "EUR"

        @classmethod
        def kind(cls): return cls.__name__

        @property
        def size(self): return 1 / 0

        def _audit(self): pass
'''
TILL = """
    class Till:
        def __init__(self, ctx): self.ctx = ctx
        def due(self, file: str = "cart"): return self.ctx.tool(file).put(0)
        def echo(self): return self.ctx.system.compute.compute_exec("hi")["stdout"]
"""


def names(host, source):
    host.edit({"tools/t.py": source})
    return [tool["function"] for tool in host.value("describe", file="t")]


def test_a_classes_public_methods_are_the_tools_in_source_order(host):
    assert names(host, CART) == ["put", "empty", "currency", "kind"]
    put, empty, *_ = host.value("describe", file="t")
    assert (put["name"], put["description"]) == (
        "t__put",
        "Put in an item.\n(One cart for\nthe run.)",
    )
    assert empty["description"] == "(One cart for\nthe run.)"
    assert put["input_schema"]["properties"] == {
        "price": {"type": "integer", "description": "In cents."},
        "count": {"type": "integer", "default": 1},
    }
    assert [host.ok(f"t__{name}") for name in ("empty", "currency", "kind")] == [
        None,
        "EUR",
        "Cart",
    ]
    assert host.error("t__total", prices=[])["kind"] == "unknown_tool"


@pytest.mark.parametrize("scope, second", [('scope = "run"', 4), ('scope = "call"', 2), ("", 2)])
def test_scope_decides_how_long_the_instance_lives(host, scope, second):
    host.edit({"tools/cart.py": CART.replace('scope = "run"', scope)})
    assert [host.ok("cart__put", price=2) for _ in range(2)] == [2, second]


def test_only_an_edit_of_its_own_file_drops_a_kept_instance(host):
    host.edit({"tools/cart.py": CART})
    host.ok("cart__put", price=2)
    host.edit({"tools/other.py": "def f(): pass"})
    assert host.ok("cart__put", price=2) == 4
    host.edit({"tools/cart.py": CART.replace("sum(prices)", "-sum(prices)")})
    assert host.ok("cart__put", price=2) == -2


def test_calls_side_by_side_share_one_instance(host):
    source = """
        import threading
        scope = "run"
        class Meeting:
            def __init__(self): self.all = threading.Barrier(6)
            def meet(self): return self.all.wait(30)
    """
    host.edit({"tools/t.py": source})
    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(lambda _: host.ok("t__meet"), range(6))) == list(range(6))


def test_an_instance_is_made_only_by_a_call_and_a_failure_is_not_kept(host):
    source = """
        scope = "run"
        class Reader:
            def __init__(self): self.text = open("settings").read()
            def get(self): return self.text
    """
    assert names(host, source) == ["get"]
    assert host.error("t__get")["message"].startswith("FileNotFoundError: ")
    (host.machine.home / "settings").write_text("here")
    assert host.ok("t__get") == "here"


@pytest.mark.parametrize(
    "source, words",
    [
        ("class A:\n def f(self): pass\nclass B:\n def g(self): pass", "classes A and B"),
        ("class A: pass\nclass B: pass", "classes A and B"),
        ("scope = 'chat'\nclass A:\n def f(self): pass", 'must be "call" or "run"'),
    ],
)
def test_a_file_with_two_classes_or_an_unknown_scope_gives_no_tool(host, source, words):
    host.edit({"tools/t.py": source})
    message = host.request("describe", file="t")["error"]["message"]
    assert "tools/t.py" in message and words in message


def test_classes_that_only_describe_data_stand_beside_functions_or_a_tool_class(host):
    data = """
        import dataclasses, enum, typing
        from collections import Counter
        from splox import Agent
        class Size(enum.Enum):
            BIG = 1
            def label(self): pass
        class Row(typing.TypedDict): a: int
        class Pair(typing.NamedTuple):
            a: int
            def swap(self): pass
        class Refused(Exception):
            def explain(self): pass
        class Store(typing.Protocol):
            def put(self): pass
        class Critic(Agent):
            def judge(self): pass
        @dataclasses.dataclass
        class Point:
            x: int = 0
            def norm(self): pass
        class _Private:
            def hide(self): pass
    """
    data = textwrap.dedent(data)
    helper = "class Span:\n def __init__(self, a, b): pass\n def width(self): pass\n"
    assert names(host, data + helper + "def move(p: Point): pass") == ["move"]
    assert names(host, data + "class Map(_Private, Counter):\n def go(self): pass") == [
        "hide",
        "go",
    ]
    assert names(host, data) == ["norm"]
    assert host.value("describe", file="t")[0]["description"] == ""


@pytest.mark.parametrize(
    "rest, tools",
    [
        ("def look(): return Client().get()", ["look"]),
        ("_client = Client()\ndef look(): return _client.get()", ["look"]),
        ("def look(): pass", ["get"]),
        ("def look(): return Client().get()\nif __name__ == '__main__': look()", ["look"]),
        ("def look(): return Client().get()\nCOMMANDS = {'l': look}", ["look"]),
        ("def clip(): pass\nif __name__ == '__main__': Client().get()", ["get"]),
        (" _fields = ('a', 'b')", ["get"]),
        ("def main(): Client().get()\nif __name__ == '__main__': main()", ["get"]),
    ],
)
def test_a_class_hides_the_functions_beside_it_unless_it_is_their_helper(host, rest, tools):
    assert names(host, f"class Client:\n def get(self): pass\n{rest}") == tools


def test_tool_narrows_a_file_of_functions(host):
    source = """
        import functools
        from splox.toolkit import tool
        class Client:
            def get(self): pass
        @tool
        def zip_up(): return "zipped"
        def helper(): pass
        @functools.lru_cache
        @tool
        def add(): pass
    """
    assert names(host, source) == ["zip_up", "add"]
    assert host.ok("t__zip_up") == "zipped"
    assert host.error("t__helper")["kind"] == "unknown_tool"


def test_ctx_gives_the_instance_in_use_and_the_nodes_packages(host):
    host.edit(
        {"tools/cart.py": CART, "tools/till.py": TILL, "tools/plain.py": "def put(n): return 7"}
    )
    host.route_nested_calls()
    host.ok("cart__put", price=3)
    assert (host.ok("till__due"), host.ok("till__due", file="plain")) == (3, 7)
    assert host.ok("till__echo") == "hi"
    assert "cannot ask ctx.tool for itself" in host.error("till__due", file="till")["message"]
    assert "no tools/gone.py" in host.error("till__due", file="gone")["message"]


@pytest.mark.parametrize(
    "parameter, value",
    [("c", "Context"), ("*, c", "Context"), ("c=None", "Context"), ("c=3", "int")],
)
def test_init_is_handed_ctx_unless_its_parameter_is_a_setting(host, parameter, value):
    init = f"def __init__(self, {parameter}): self.c = c"
    host.edit({"tools/t.py": f"class A:\n {init}\n def f(self): return type(self.c).__name__"})
    assert host.ok("t__f") == value


def test_an_instance_that_init_took_is_never_outdated_and_a_circle_is_an_error(host):
    till = """
        scope = "run"
        class Till:
            def __init__(self, ctx): self.cart = ctx.tool("cart")
            def due(self): return self.cart.put(1)
    """
    host.edit({"tools/cart.py": CART, "tools/till.py": till})
    assert (host.ok("till__due"), host.ok("cart__put", price=1)) == (1, 2)
    host.edit({"tools/cart.py": CART + "\n"})
    assert (host.ok("cart__put", price=10), host.ok("till__due")) == (10, 11)
    host.edit({"tools/cart.py": till.replace('"cart"', '"till"')})
    assert "till.py needs tools/cart.py needs tools/till.py" in host.error("till__due")["message"]


def test_derive_tool_shows_what_the_model_is_offered(host):
    host.edit({"tools/cart.py": CART, "tools/a/b.py": "def f(n: int = 2):\n 'Doc.'"})
    code = (
        "import json, sys; sys.path.insert(0, 'tools'); import cart, a.b\n"
        "from splox.toolkit._schema import derive_tool\n"
        "print(json.dumps([derive_tool(f) for f in (a.b.f, cart.Cart.put, cart.Cart().put)]))"
    )
    derived = json.loads(host.machine.python("-c", code, cwd="harness"))
    offered = [host.value("describe", file=file)[0] for file in ("a/b", "cart", "cart")]
    assert [tool.pop("scope") for tool in derived] == ["call", "run", "run"]
    assert derived == [{k: v for k, v in tool.items() if k != "function"} for tool in offered]


def test_a_tool_can_be_called_by_its_full_name(machine):
    machine.edit({"tools/a.py": "1 / 0", "tools/a/b.py": "async def f(n: int): return 'x' * n"})
    code = """
        from splox_host.failures import Failure
        from splox_host.loading.modules import process_modules
        from splox_host.own_tools import OwnTools
        tools = OwnTools(process_modules())
        print(len(tools.call_by_name("a__b__f", {"n": 30000})))
        for name in "a__g", "c__f":
            try: tools.call_by_name(name, {})
            except Failure as failure: print(failure.kind)
    """
    assert machine.python("-c", textwrap.dedent(code)) == "30000\nfailed\nunknown_tool\n"
