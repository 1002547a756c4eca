"""Typing during a turn of `splox-node chat`, and its commands."""

import re
import signal
import threading

from loop.chat_server import answer, delta, ending, hang, shell, stream, use
from loop.test_chat_command import ASK, BACKSPACE, CTRL_C, PROMPT, terminal  # noqa: F401
from loop.test_steering import held, said

WRITE = ("compute_write_file", {"path": "a.txt", "content": "one\ntwo\n"})
EDIT = ("compute_edit", {"path": "a.txt", "old_string": "two", "new_string": "three"})


def piped(chat, *lines, where=None):
    where = where or ("-s", chat.box.name)
    return chat.box.node.cli("chat", *where, stdin="\n".join(lines).encode(), check=False)


def test_a_line_typed_during_a_turn_stays_whole_and_is_sent_to_it(chat, terminal):  # noqa: F811
    more, end = threading.Event(), threading.Event()
    parts = [delta(content="Half"), lambda _: more.wait(60), delta(content=" a line\nand more")]
    user = terminal(stream(*parts, lambda _: end.wait(60), *ending("stop")), answer("Heard."))
    user.type("go\r")
    user.until("Half")
    user.type(f"añx{BACKSPACE}o")
    user.until("> año")
    more.set()
    user.until("\r\x1b[K a line\r\n> año")
    user.type(" \x1b[200~b\rc\x1b[201~\r")
    user.until("> año b\r\n> c\r\n")
    end.set()
    assert "Heard." in user.until(PROMPT)
    assert said(chat) == ["go", "año b\nc"]


def test_an_unfinished_line_is_still_there_after_the_turn(chat, terminal):  # noqa: F811
    reply, released = held("One.")
    user = terminal(reply, answer("Two."))
    user.type("go\r")
    user.until("One.")
    user.type("half")
    user.until("> half")
    released.set()
    user.until(PROMPT)
    user.turn(" done\r")
    assert said(chat) == ["go", "half done"]


def test_a_line_begun_before_a_question_is_no_answer_to_it(chat, terminal):  # noqa: F811
    chat.declare(ASK)
    typed = threading.Event()
    before = [delta(content="Well"), lambda _: typed.wait(60)]
    user = terminal(shell("touch made", before=before), answer("Done."))
    user.type("go\r")
    user.until("Well")
    user.type("y")
    user.until("> y")
    typed.set()
    user.until("waits for approval")
    user.type("\r")
    user.until("a reason to deny] ")
    user.turn("n\r")
    assert b"made" not in chat.box.exec("ls").stdout and said(chat) == ["go", "y"]


def test_a_signal_during_a_turn_restores_the_terminal(chat, terminal):  # noqa: F811
    user = terminal(stream(delta(content="Half"), hang), stream(delta(content="Again"), hang))
    user.type("go\r")
    user.until("Half")
    user.turn(CTRL_C)
    user.type("go\r")
    user.until("Again")
    user.process.send_signal(signal.SIGTERM)
    assert user.process.wait(60) == -signal.SIGTERM and user.is_restored()


def test_edits_show_as_diffs_and_undo_takes_back_turn_after_turn(chat, node, terminal):  # noqa: F811
    user = terminal(use(WRITE), answer("Made."), use(EDIT), answer("Changed."), answer("Fresh."))
    assert "    +one\r\n    +two\r\n" in user.turn("write\r")
    assert "    -two\r\n    +three\r\n" in user.turn("edit\r")
    assert "-two\r\n+three" in user.turn("/diff\r")
    assert 'before "edit"' in user.turn("/undo\r")
    assert chat.box.sh("cat a.txt") == "one\ntwo\n"
    [undone] = re.findall(r"rewind (\S+) --undo", user.turn("/undo\r"))
    assert "a.txt" not in chat.box.sh("ls")
    assert "no turn left" in user.turn("/undo\r")
    node.cli("runs", "rewind", undone, "--undo")
    assert "Fresh." in user.turn("next\r")
    assert chat.box.sh("cat a.txt") == "one\ntwo\n" and said(chat) == ["write", "next"]


def test_without_checkpoints_only_the_chat_goes_back(chat, node):
    chat.server.expect(answer("One."), answer("Two."), answer("Three."))
    where = ("--harness", chat.box.harness, "--chat", "unsaved")
    done = piped(chat, "one", "two", "/diff", "/undo", "three", where=where)
    assert b"no checkpoints to compare" in done.stderr and b"The files are NOT" in done.stdout
    assert said(chat) == ["one", "three"]
    [undone] = re.findall(r"rewind (\S+) --undo", done.stdout.decode())
    node.cli("runs", "rewind", undone, "--undo")
    chat.server.expect(answer("Four."))
    piped(chat, "four", where=where)
    assert said(chat) == ["one", "two", "four"]


def test_an_unknown_command_is_not_sent_but_a_path_is(chat):
    chat.server.expect(answer("Yes."))
    done = piped(chat, "/help", "/udno", "/etc/passwd is odd")
    assert b"/attach FILE" in done.stdout and b"no command /udno" in done.stderr
    assert (done.returncode, said(chat)) == (1, ["/etc/passwd is odd"])


def test_model_and_attach_apply_to_the_next_turn(chat, tmp_path):
    (tmp_path / "a b.txt").write_text("text")
    chat.server.expect(answer("One."), answer("Two."), answer("Three."), answer("Four."))
    lines = "one", "/model hasty/x/y", f"/attach {tmp_path}/a b.txt", "two", "three"
    lines += "/model default", "four"
    done = piped(chat, *lines)
    assert [request["model"] for request in chat.server.requests] == ["m", "x/y", "x/y", "m"]
    assert b"hasty/x/y" in done.stdout
    assert ["a b.txt, 4 bytes" in text for text in said(chat)] == [False, True, False, False]


def test_a_diff_shows_control_characters_as_text(chat, terminal):  # noqa: F811
    codes = "\x1b]0;title\x07\x9b2J\rover\u202e"
    path = f"a{codes}.txt"
    write = "compute_write_file", {"path": path, "content": f"one{codes}\ntwo\n"}
    edit = "compute_edit", {"path": path, "old_string": "two", "new_string": codes}
    user = terminal(use(write, edit), answer(codes))
    shown = user.turn("go\r"), user.turn("/diff\r")
    for text in shown:
        assert "+one\\u001b]0;title\\u0007\\u009b2J\\u000dover\\u202e" in text
        assert not re.search("\x1b]|[\x07\x9b\u202e]|\rover", text)
