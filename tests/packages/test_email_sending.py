import datetime
import email.header
import email.utils

import pytest
from mail_servers import AGENT, MOST_SUBMITTED, letter
from node import eventually


@pytest.fixture(scope="module")
def node(servers):
    with servers.node(name="Zoë, the agent") as running:
        yield running


@pytest.fixture(autouse=True)
def empty(servers):
    servers.empty()


def decoded(header):
    return str(email.header.make_header(email.header.decode_header(header)))


def test_a_message_with_attachments_arrives_and_is_saved_unchanged(servers, box):
    script = r"""
from pathlib import Path
from tools.email import email_address, email_save_attachment, email_send, email_wait

data = bytes(range(256)) * 100
Path('résumé "1".pdf').write_bytes(data)
Path("notes.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\n")
me = email_address()["address"]
files = ['résumé "1".pdf', "~/notes.txt"]
email_send(me, "Grüße", "Voilà\n.\nFrom here", "<b>Voilà</b>", attachments=files)
got = email_wait(subject="Grüße")["message"]
print(got["from_name"], got["from"], repr(got["text"]), end=" ")
print([(a["name"], a["media_type"]) for a in got["attachments"]])
assert Path(email_save_attachment(got["id"])["path"]).read_bytes() == data
print(email_save_attachment(got["id"], 2, "in/n.txt")["path"], Path("in/n.txt").read_bytes())
"""
    assert box.sh("python3 -", stdin=script).splitlines() == [
        f"""Zoë, the agent {AGENT} 'Voilà\\n.\\nFrom here\\n' """
        """[('résumé "1".pdf', 'application/pdf'), ('notes.txt', 'text/plain')]""",
        r"/home/user/in/n.txt b'\xef\xbb\xbfone\r\ntwo\n'",
    ]
    envelope, message = servers.last()
    assert envelope.mail_from == AGENT and envelope.content.isascii()
    assert message.get_body(["html"]).get_content().strip() == "<b>Voilà</b>"
    assert next(message.iter_attachments()).get_filename() == 'résumé "1".pdf'
    assert not any(part.defects for part in message.walk())


def test_mail_to_the_own_address_comes_back_to_the_inbox(box):
    me = box.ok("email_address")["address"]
    now = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(seconds=1)
    sent = box.ok("email_send", to=[f"Me <{me}>"], subject="Echo", text="Is it on?")
    assert (sent["from"], sent["to"], sent["subject"]) == (me, [me], "Echo")
    [got] = eventually(lambda: box.ok("email_inbox", since=now.isoformat())["messages"])
    assert all(got[name] == sent[name] for name in ("from", "to", "subject", "message_id"))
    assert got["text"] == "Is it on?\n"


def test_twenty_recipients_are_allowed(servers, box):
    to = [f"a{n}@far.test" for n in range(20)]
    assert box.ok("email_send", to=to, html="<p>Hi")["to"] == servers.last()[0].rcpt_tos == to


def test_blind_copies_are_only_in_the_envelope(servers, box):
    sent = box.ok(
        "email_send", to="a@far.test", cc=["b@far.test", "a@far.test"], bcc="hid@far.test"
    )
    envelope, message = servers.last()
    assert envelope.rcpt_tos == sent["accepted"] == ["a@far.test", "b@far.test", "hid@far.test"]
    assert (message["To"], message["Cc"]) == ("a@far.test", "b@far.test, a@far.test")
    assert message["Message-ID"] == sent["message_id"] and message["Date"].datetime
    assert b"hid@" not in envelope.content


def test_html_alone_gets_a_plain_text(servers, box):
    box.ok("email_send", to="a@far.test", html='<p>See <a href="https://far.test/?a=1&amp;b">this')
    text = servers.last()[1].get_body(["plain"]).get_content()
    assert text.strip() == "See this <https://far.test/?a=1&b>"


@pytest.mark.parametrize(
    "subject",
    [
        "Hi\r\nBcc: other@far.test\r\n\r\nbody",
        "one\u2028two\x85three\nfour",
        "=?utf-8?q?Hi=0D=0ABcc:_other@far.test?=",
        '\ufeff"Ça va" \\ 日本語 🙂 ' * 30 + "end",
        "word " * 150 + "end",
        "x" * 900,
    ],
    ids=range(6),
)
def test_a_subject_stays_text(servers, box, subject):
    box.ok("email_send", to="a@far.test", subject=subject, text="body " * 400)
    envelope, message = servers.last()
    assert message["Subject"].strip() == " ".join(subject.splitlines())
    assert envelope.rcpt_tos == ["a@far.test"] and "Bcc" not in message
    assert max(map(len, envelope.content.splitlines())) <= 998


def test_names_stay_text(servers, box):
    long = "A véry long name with accents and, a comma that falls where the line is folded"
    given = {
        f"{long} <a@far.test>": long,
        r'"O\"Neil <b@other.test>, \\" <b@far.test>': 'O"Neil <b@other.test>, \\',
        "=?utf-8?q?x=0Ay?= <c@far.test>": "=?utf-8?q?x=0Ay?=",
        "Doe, Jo (sales) <d@bücher.test>": "Doe, Jo (sales)",
    }
    box.ok("email_send", to=list(given))
    envelope, _ = servers.last()
    header = email.message_from_bytes(envelope.content)["To"].replace("\r\n", "")
    names, addresses = zip(*email.utils.getaddresses([header]))
    assert [decoded(name) for name in names] == list(given.values())
    expected = ["a@far.test", "b@far.test", "c@far.test", "d@xn--bcher-kva.test"]
    assert list(addresses) == envelope.rcpt_tos == expected


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"to": "a@far.test\r\nBcc: b@far.test"}, "line break"),
        ({"cc": "A\nB <a@far.test>"}, "line break"),
        ({"to": "a@far.test, b@far.test"}, "several as a list"),
        ({"to": "a@far.test, B <b@far.test>"}, "it has several"),
        ({"to": "A <a@far.test>, B <b@far.test>"}, "several as a list"),
        ({"bcc": ["ada"]}, "NAME@DOMAIN"),
        ({"to": "a@faß.test"}, "xn--"),
        ({"to": "a" * 300 + "@far.test"}, "254 bytes"),
        ({"to": []}, "this has 0"),
        ({"to": [f"a{n}@far.test" for n in range(21)]}, "this has 21"),
        ({"bcc": [f"a{n}@far.test" for n in range(20)]}, "this has 21"),
        ({"subject": "x" * 901}, "900 characters"),
        ({"attachments": ["a"] * 101}, "100 attachments"),
        ({"in_reply_to": "<1@far.test>"}, "not a message's `id`"),
    ],
)
def test_bad_arguments_send_nothing(servers, box, arguments, cause):
    error = box.error("email_send", **{"to": "a@far.test", **arguments})
    assert error["kind"] == "invalid_arguments" and cause in error["message"]
    assert not servers.exchanger.accepted


def test_files_that_are_missing_or_too_large_send_nothing(servers, box):
    def refusal(*paths):
        return box.error("email_send", to="a@far.test", attachments=paths)["message"]

    box.sh("truncate -s 2M two; truncate -s 13M thirteen; truncate -s 26M large")
    assert "missing.txt" in refusal("missing.txt")
    assert f"takes at most {MOST_SUBMITTED}" in refusal("two")
    assert "together are larger than 25 MiB" in refusal("thirteen", "thirteen")
    assert "large" in refusal("large")
    assert not servers.exchanger.accepted


def test_some_recipients_are_refused_and_the_others_get_it(servers, box):
    sent = box.ok("email_send", to=["nobody@far.test", "a@far.test"], cc="full@far.test")
    assert sent["accepted"] == servers.last()[0].rcpt_tos == ["a@far.test"]
    assert sent["refused"] == [
        {"address": "nobody@far.test", "reason": "550 5.0.0 <nobody@far.test> No such user"},
        {"address": "full@far.test", "reason": "452 4.0.0 <full@far.test> Full (temporary)"},
    ]


def test_the_servers_refusal_is_passed_on(servers, box):
    message = box.error("email_send", to="nobody@far.test")["message"]
    assert "nothing was sent" in message and "nobody@far.test: 550" in message
    message = box.error("email_send", to="a@far.test", subject="spam")["message"]
    assert "was not sent" in message and "Looks like spam" in message
    assert "lacks SMTPUTF8" in box.error("email_send", to="zoë@far.test")["message"]
    assert not servers.exchanger.accepted


def test_a_reply_stays_in_its_thread(servers, box):
    earlier = [f"<{n}@far.test>" for n in range(30)]
    parent = f"<{'long' * 30}@far.test>"
    headers = f"Message-ID: {parent}\nReferences: {' '.join(earlier)}\n"
    headers += "Reply-To: =?utf-8?q?Desk=2C_Zo=C3=AB?= <desk@far.test>\n"
    servers.deliver(letter("=?utf-8?q?Caf=C3=A9=0D=0ABcc:_x@far.test?=", headers=headers))
    box.ok("email_send", in_reply_to=box.ok("email_inbox")["messages"][0]["id"], text="Yes.")
    envelope, reply = servers.last()
    assert envelope.rcpt_tos == ["desk@far.test"]
    assert reply["To"].addresses[0].display_name == "Desk, Zoë"
    assert reply["Subject"] == "Re: Café Bcc: x@far.test"
    assert f"In-Reply-To: {parent}\r\n".encode() in envelope.content
    assert reply["References"].split() == [earlier[0], *earlier[-18:], parent]


def test_a_reply_to_a_reply_without_an_id_adds_no_second_prefix(servers, box):
    servers.deliver(letter("RE: lunch"))
    box.ok("email_send", in_reply_to=box.ok("email_inbox")["messages"][0]["id"], text="Yes.")
    _, reply = servers.last()
    assert (reply["To"], reply["Subject"]) == ("Ada <ada@far.test>", "RE: lunch")
    assert "In-Reply-To" not in reply and "References" not in reply
