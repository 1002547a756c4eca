"""The notices that tell a chat's model what its sandbox has lost."""

from loop.chat_server import answer, shell, use
from loop.conftest import Chat
from node import Sandbox, eventually, write_tree

STATEFUL = [
    ("compute_exec", {"command": "sleep 900", "background": True}),
    ("compute_shell", {"command": "x=1", "shell": "build"}),
    ("compute_python", {"code": "x = 1"}),
    ("compute_shell", {"op": "open", "command": "cat", "timeout_seconds": 0}),
    ("compute_exec", {"command": "sleep 901 &"}),
]


def notices(server):
    texts = [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "user"]
    return [text for text in texts if text.startswith("[From the node")]


def go_on(chat, end):
    """The notices that the chat has after its next message."""
    assert chat.run(answer("ok"), flags=("--chat", end["chat"]))["status"] == "completed"
    return notices(chat.server)


def restart(node, box):
    node.cli("sandbox", "stop", box.name)
    node.cli("sandbox", "start", box.name)


def test_a_restart_names_what_the_chat_started_once(node, chat):
    end = chat.run(use(*STATEFUL), answer("ok"))
    job, _, _, terminal, _ = (event["result"] for event in chat.seen("tool"))
    assert go_on(chat, end) == []
    restart(node, chat.box)
    [notice] = go_on(chat, end)
    names = [job["job"], "sleep 900", '"build"', '"main"', terminal["session_id"], "sleep 901 &"]
    assert [name for name in names if name not in notice] == [] and "kept its files" in notice
    restart(node, chat.box)
    assert go_on(chat, end) == [notice]


def test_a_sleep_ends_no_shell_and_so_needs_no_notice(sandbox, server):
    chat = Chat(sandbox("--idle", "500ms", harness={}), server)
    chat.declare()
    end = chat.run(use(STATEFUL[1]), answer("ok"))
    eventually(lambda: chat.box.info()["asleep"])
    assert go_on(chat, end) == []
    assert chat.box.ok("compute_shell", command="echo $x", shell="build")["stdout"] == "1\n"


def test_nothing_is_said_when_nothing_is_lost(node, chat):
    def wait(handler):
        [job] = chat.box.ok("compute_job", action="list")["jobs"]
        use(("compute_job", {"job": job["job"], "action": "wait"}))(handler)

    start = use(("compute_exec", {"command": "true", "background": True}))
    end = chat.run(shell("touch f 2>&1 && echo 'a & b' &>f"), start, wait, answer("ok"))
    restart(node, chat.box)
    assert go_on(chat, end) == []


def test_the_supervisors_restart_loses_nothing_and_forgets_nothing(node, chat):
    end = chat.run(use(STATEFUL[1]), answer("ok"))
    node.kill()
    node.start()
    assert go_on(chat, end) == []
    node.cli("shutdown", "--stop-sandboxes")
    node.process.wait()
    node.start()
    chat.declare(provider="unknown")
    assert chat.run(flags=("--chat", end["chat"]))["status"] == "failed"
    chat.declare()
    [notice] = go_on(chat, end)
    assert 'the shell "build"' in notice


def test_a_restore_says_that_the_files_went_back(node, chat):
    node.cli("checkpoint", "create", chat.box.name, "early")
    end = chat.run(shell("touch f"), answer("ok"))
    node.cli("checkpoint", "restore", chat.box.name, "early")
    [notice] = go_on(chat, end)
    assert "went back to a checkpoint" in notice and "gone" not in notice


def test_a_rewind_names_only_what_was_started_before_its_step(node, chat):
    end = chat.run(use(STATEFUL[1]), use(STATEFUL[2]), answer("ok"))
    node.cli("runs", "rewind", end["run"], "--step", "1")
    [notice] = go_on(chat, end)
    assert "checkpoint" in notice and '"build"' in notice and "Python" not in notice


def test_a_chat_that_goes_on_in_a_fork_is_told(node, chat):
    end = chat.run(use(STATEFUL[2]), answer("ok"))
    node.cli("sandbox", "fork", chat.box.name, "told-fork")
    [notice] = go_on(Chat(Sandbox(node, "told-fork"), chat.server), end)
    assert "another sandbox" in notice and "Python" in notice


def test_an_ephemeral_sandbox_is_a_new_one(node, server):
    program = (
        "from splox import agent\nagent('A', model='m', provider='mock', tools=['system:compute'])"
    )
    write_tree(node.dir / "passing", {"programs/splox/main.py": program})
    for replies in ([shell("touch f"), answer("ok")], [answer("ok")]):
        server.expect(*replies)
        node.cli("run", "--harness", node.dir / "passing", "--chat", "passing", "go")
    [notice] = notices(server)
    assert "new sandbox" in notice


def test_a_change_of_the_network_is_appended_within_a_run_and_between_runs(node, chat):
    def allow(_):
        node.cli("sandbox", "network", chat.box.name, "--allow", "pypi.org")

    end = chat.run(shell("true", before=[allow]), shell("true"), answer("ok"))
    [notice] = notices(chat.server)
    assert "only pypi.org" in notice and len(set(chat.server.sandbox_sections)) == 1
    assert go_on(chat, end) == [notice]
    node.cli("sandbox", "network", chat.box.name, "--net", "none")
    assert go_on(chat, end)[1].endswith("There is no network.")
