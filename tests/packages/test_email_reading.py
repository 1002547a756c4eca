import concurrent.futures
import datetime
import json
from pathlib import Path

import pytest
from mail_servers import AGENT, letter
from node import eventually

DAY = 86400


@pytest.fixture(scope="module")
def node(servers):
    with servers.node(imap="imaps", imap_security="tls") as running:
        yield running


@pytest.fixture(autouse=True)
def empty(servers):
    servers.empty()


@pytest.fixture
def read(servers, box):
    def deliver_and_read(source, **options):
        servers.deliver(source)
        return box.ok("email_read", id=box.ok("email_inbox")["messages"][0]["id"], **options)

    return deliver_and_read


def subjects(box, **filters):
    return [message["subject"] for message in box.ok("email_inbox", **filters)["messages"]]


def multipart(kind, *parts, boundary="b"):
    inner = "".join(f"--{boundary}\n{part}\n" for part in parts)
    return f"Content-Type: multipart/{kind}; boundary={boundary}\n\n{inner}--{boundary}--\n"


def sessions(servers):
    """How many clients are logged in."""
    return servers.log().count("imap-login: Info: Login:") - servers.log().count(
        ">: Info: Disconnected"
    )


def test_pages_are_newest_first_and_new_mail_does_not_shift_them(servers, box):
    assert box.ok("email_inbox") == {
        "address": AGENT,
        "count": 0,
        "messages": [],
        "total": 0,
        "next_cursor": None,
    }
    servers.deliver(*(letter(n) for n in range(4)))
    first = box.ok("email_inbox", limit=2)
    assert [message["subject"] for message in first["messages"]] == ["3", "2"]
    assert (first["count"], first["total"]) == (2, 4)
    servers.deliver(letter("late"))
    second = box.ok("email_inbox", limit=2, cursor=first["next_cursor"])
    assert [message["subject"] for message in second["messages"]] == ["1", "0"]
    assert second["next_cursor"] is None
    assert len(subjects(box, unread=True)) == 5


def deliver_at(servers, subject, moment):
    source = letter(subject, headers="Message-ID: <1@far.test>\n").encode()
    with servers.imap() as client:
        client.append("INBOX", None, datetime.datetime.fromisoformat(moment), source)


def test_the_inbox_has_each_messages_text_and_time(servers, box):
    deliver_at(servers, "Hi", "2025-03-04T01:30:00+02:00")
    [message] = box.ok("email_inbox", limit=1)["messages"]
    assert box.ok("email_read", id=message.pop("id"))["bytes"] == message.pop("bytes")
    assert message == {
        "message_id": "<1@far.test>",
        "from": "ada@far.test",
        "from_name": "Ada",
        "to": [AGENT],
        "subject": "Hi",
        "text": "Hello.\n",
        "received_at": "2025-03-03T23:30:00Z",
        "unread": True,
        "truncated": False,
    }


def test_since_and_before_divide_mail_to_the_second_in_any_zone(servers, box):
    deliver_at(servers, "last week", "2025-02-25T12:00:00+00:00")
    deliver_at(servers, "early", "2025-03-04T13:29:59+14:00")
    deliver_at(servers, "late", "2025-03-03T11:30:00-12:00")
    deliver_at(servers, "next week", "2025-03-11T12:00:00+00:00")
    for moment in "2025-03-03T23:30:00Z", "2025-03-04T01:30:00.9+02:00", "2025-03-03 23:30":
        assert subjects(box, since=moment) == ["next week", "late"]
        assert subjects(box, before=moment) == ["early", "last week"]
    assert len(subjects(box, since="0001-01-01", before="9999-12-31")) == 4
    assert subjects(box, since="9999-12-31") == subjects(box, before="0001-01-01") == []


def test_filters_are_text_and_all_must_match(servers, box):
    odd = 'say "hi" \\ (now) {3} *'
    servers.deliver(letter("old", sender="Bo <bo@shop.test>"), age=10 * DAY)
    servers.deliver(letter(odd), letter("=?iso-8859-1?q?Caf=E9?=", "会议", "Zoë <z@shop.test>"))
    week_ago = str(datetime.date.today() - datetime.timedelta(7))
    for filters, expected in [
        ({"subject": odd}, [odd]),
        ({"subject": "CAFÉ", "sender": "zoë", "text": "会议", "to": "agent@"}, ["Café"]),
        ({"subject": "café", "sender": "ada"}, []),
        ({"sender": "shop.test"}, ["Café", "old"]),
        ({"sender": "shop.test", "since": week_ago}, ["Café"]),
        ({"before": week_ago}, ["old"]),
        ({"subject": 'x" OR ALL "'}, []),
        ({"text": "x\r\nA1 LOGOUT\r\n"}, []),
        ({"unread": False}, []),
    ]:
        assert subjects(box, **filters) == expected, filters


@pytest.mark.parametrize(
    "tool, arguments, cause",
    [
        ("email_inbox", {"since": "yesterday"}, "`since` is 'yesterday'"),
        ("email_inbox", {"text": "a\0b"}, "no NUL"),
        ("email_inbox", {"text": "a" * 1001}, "1000 characters"),
        ("email_inbox", {"folder": "Nöne"}, "There are 'INBOX'"),
        ("email_inbox", {"folder": "a\r\nA1 LOGOUT"}, "no control character"),
        ("email_inbox", {"cursor": "Spam:1:1"}, "not of the folder 'INBOX'"),
        ("email_inbox", {"limit": 101}, "limit"),
        ("email_read", {"id": "INBOX:1:1:*"}, "not a message's `id`"),
        ("email_wait", {"timeout": 601}, "timeout"),
    ],
)
def test_bad_arguments_are_named(box, tool, arguments, cause):
    error = box.error(tool, **arguments)
    assert error["kind"] == "invalid_arguments" and cause in error["message"]


def test_folders_have_any_name(servers, box):
    name = 'Entwürfe & "台北" \\ x: 1'
    servers.deliver(letter("filed"), folder=r'"Entw&APw-rfe &- \"&U,BTFw-\" \\ x: 1"')
    folders = box.ok("email_folders")["folders"]
    assert {"name": name, "role": None} in folders and {"name": "Spam", "role": "junk"} in folders
    [found] = box.ok("email_inbox", folder=name)["messages"]
    assert box.ok("email_read", id=found["id"])["subject"] == "filed"


def test_an_id_never_leads_to_another_message(servers, box):
    servers.deliver(letter("first"), letter("second"), folder="Work")
    second, first = (found["id"] for found in box.ok("email_inbox", folder="Work")["messages"])
    with servers.imap() as client:
        client.select("Work")
        client.store("1", "+FLAGS", r"\Deleted")
        client.close()
        assert "moved or deleted" in box.error("email_read", id=first)["message"]
        assert box.ok("email_read", id=second)["subject"] == "second"
        client.delete("Work")
    servers.deliver(letter("other"), letter("another"), folder="Work")
    assert "renumbered" in box.error("email_read", id=second)["message"]


def test_long_text_comes_in_pages_and_reading_marks_it(box, read):
    text = "é123456789\n" * 2000
    first = read(letter("long", text[:-1]), mark_read=False)
    assert (first["total_characters"], first["next_offset"]) == (22000, 20000)
    [listed] = box.ok("email_inbox", unread=True)["messages"]
    assert listed["truncated"] and listed["text"] == first["text"]
    rest = box.ok("email_read", id=first["id"], offset=20000)
    assert first["text"] + rest["text"] == text and rest["next_offset"] is None
    assert subjects(box, unread=True) == []


def test_html_is_read_as_text_with_exact_links(read):
    html = """Content-Type: text/html; charset=utf-8

<head><title>T</title><style>p { color: red }</style></head><![odd]><!--[if mso]>no<![endif]-->
&zwnj;&nbsp;&zwnj;&nbsp;<h1>Caf&eacute;</h1><script>alert("<p>")</script><p>123456. Is
your <b>code</b><br><a href="https://far.test/v_(1)?a=1&amp;b=2"><img src alt="Confirm"></a></p>
<table><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></table><ul><li>one<li><a href=x:y>x:y"""
    text = "Café\n\n123456. Is your code\nConfirm <https://far.test/v_(1)?a=1&b=2>\n\n"
    text += "a b\nc\n\n- one\n- x:y\n"
    assert read(html)["text"] == text
    assert read(multipart("alternative", "\n ", html))["text"] == text
    both = multipart("alternative", "\nplain", html)
    assert (read(both)["text"], read(both, prefer_html=True)["text"]) == ("plain", text)


@pytest.mark.parametrize(
    "source, expected",
    [
        (b"Content-Type: text/plain; charset=x-unknown\n\ncaf\xc3\xa9", {"text": "café"}),
        (b"Content-Type: text/plain; charset=hex\n\ncaf\xe9", {"text": "café"}),
        (b"Content-Type: text/plain; charset=ISO-8859-1\n\n\x80 5", {"text": "€ 5"}),
        (b"Content-Type: text/plain; charset=ks_c_5601-1987\n\n\xc7\xd1", {"text": "한"}),
        (b"Content-Type: text/plain; charset=utf-7\n\n+2AA-", {"text": "?"}),
        (b"Subject: caf\xe9\n\n\xef\xbb\xbfa\r\nb", {"subject": "café", "text": "a\nb"}),
        ("Subject: é =?utf-8?q?=C3?=\n =?UTF-8?q?=A9?= =?no?q?a?=\n\n", {"subject": "é éa"}),
        ('Subject: =?utf-8?b?A?=\nMessage-ID: <[\nTo: :;"\n\n', {"subject": "=?utf-8?b?A?="}),
        (
            "From: =?utf-8?q?Boss_=3Cboss=40far.test=3E?= <x@other.test>\n\n",
            {"from": "x@other.test", "from_name": "Boss <boss@far.test>"},
        ),
        ("From: " + "(" * 3000 + "\n\nhi", {"from": "", "text": "hi"}),
        ("Content-Transfer-Encoding: base64\n\naGVs*bG8", {"text": "hello"}),
        ("Content-Type: text/html\n\nhi&#" + "9" * 9000 + ";" + "<a " * 50_000, {"text": "hi\n"}),
        ("Content-Type: multipart/mixed\n\nno boundary", {"text": "no boundary"}),
        ("Content-Type: multipart/mixed; boundary=b\n\n--b\n\nno end", {"text": "no end"}),
        ("Content-Type: text/plain; name*=a; name*0=b\n\nhi", {"text": "hi"}),
        (
            "".join(f"Content-Type: multipart/mixed; boundary={n}\n\n--{n}\n" for n in range(1100)),
            {"attachments": []},
        ),
    ],
    ids=range(16),
)
def test_broken_mail_can_be_read(read, source, expected):
    message = read(source)
    assert {key: message[key] for key in expected} == expected


def test_a_sender_cannot_choose_where_an_attachment_goes(box, read):
    names = {
        'filename="../../.bashrc"': "bashrc",
        "filename*=utf-8''%2Fetc%2Fa%0A%00%C3%A9.txt": "a é.txt",
        'filename="=?utf-8?q?C:=5Cx=5Cbashrc?="': "bashrc",
        'filename=".."': "attachment",
        f'filename="{"é" * 300}.pdf"': "é" * 98 + ".pdf",
    }
    parts = [f"Content-Disposition: attachment; {name}\n\n{n}" for n, name in enumerate(names)]
    forwarded = "Content-Type: message/rfc822\n\nSubject: é\n\ninner é"
    message = read(multipart("mixed", "\nbody", *parts, forwarded))
    assert message["text"] == "body"
    assert [file["name"] for file in message["attachments"]] == [*names.values(), "message.eml"]
    paths = [
        box.ok("email_save_attachment", id=message["id"], number=n)["path"] for n in range(1, 7)
    ]
    assert {Path(path).parents[1] for path in paths} == {Path("/home/user/attachments")}
    assert box.exec("cat", *paths).stdout == "01234Subject: é\r\n\r\ninner é".encode()
    assert "has 6" in box.error("email_save_attachment", id=message["id"], number=7)["message"]
    assert (
        "/usr/x: Permission denied"
        in box.error("email_save_attachment", id=message["id"], path="/usr/x")["message"]
    )


def test_of_a_huge_message_only_the_start_is_read(box, read):
    filling = "Content-Type: application/zip\n\n" + ("A" * 998 + "\n") * 53_000
    message = read(multipart("mixed", "\nSee the file.", filling))
    assert message["text"] == "See the file." and "50 MiB" in message["warning"]
    assert "50 MiB" in box.error("email_save_attachment", id=message["id"])["message"]


def test_a_wait_finds_what_just_came_and_nothing_stale_or_handled(servers, box, read):
    def wait(**options):
        message = box.ok("email_wait", **{"subject": "code", "timeout": 0, **options})["message"]
        return message and message["subject"]

    servers.deliver(letter("code 0"), age=3600)
    read(letter("code 1"))
    servers.deliver(letter("news"), letter("code 2"), letter("code 3"), age=30)
    assert [wait(), wait(), wait(timeout=0.3)] == ["code 2", "code 3", None]
    assert wait(max_age=7200) == "code 0"
    assert subjects(box, unread=True) == ["news"]


def test_waits_in_progress_each_get_their_own_message(servers, box):
    eventually(lambda: sessions(servers) == 0)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        waits = [pool.submit(box.ok, "email_wait", subject="job") for _ in range(3)]
        eventually(lambda: sessions(servers) == 3)
        servers.deliver(letter("news"), *(letter(f"job {n}") for n in range(3)))
        got = sorted(wait.result()["message"]["subject"] for wait in waits)
    assert got == ["job 0", "job 1", "job 2"]


def test_a_wait_that_was_abandoned_takes_no_message(servers, box):
    eventually(lambda: sessions(servers) == 0)
    script = "from tools.email import email_wait; email_wait(timeout=600)"
    job = box.ok("compute_exec", command=f"python3 -c {json.dumps(script)}", background=True)["job"]
    eventually(lambda: sessions(servers) == 1)
    box.ok("compute_job", job=job, action="kill")
    servers.deliver(letter("code"))
    eventually(lambda: sessions(servers) == 0)
    assert subjects(box, unread=True) == ["code"]
