import concurrent.futures
import contextlib
import socket

import pytest
from mail_servers import AGENT, PASSWORDS, PLAIN
from node import Node

TLS = {"imap": "imaps", "smtp": "submissions", "imap_security": "tls", "smtp_security": "tls"}


@pytest.fixture
def configured(servers):
    servers.empty()
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(servers.node(**settings)).sandbox()


def refusals(box):
    return [box.error("email_inbox")["message"], box.error("email_send", to=AGENT)["message"]]


def test_without_settings_it_is_absent_and_says_what_it_needs():
    with Node() as node:
        box = node.sandbox()
        assert "email" not in box.sh("ls ~/tools")
        assert "[packages.email]" in box.error("email_inbox")["message"]


def test_implicit_tls_with_a_login_of_its_own_and_a_copy_of_what_is_sent(servers, configured):
    box = configured(**TLS, username=PLAIN, sent_folder="Spam")
    assert "warning" not in box.ok("email_send", to="a@far.test", subject="kept")
    [copy] = box.ok("email_inbox", folder="Spam")["messages"]
    assert (copy["from"], copy["subject"], copy["unread"]) == (AGENT, "kept", False)
    assert "sesame" not in box.sh("env; cat ~/tools/email/*.* ~/tools/catalog.json")


def test_no_encryption_and_no_login_if_the_operator_says_so(servers, configured):
    box = configured(smtp="relay", smtp_security="none", imap_security="none", sent_folder="No")
    sent = box.ok("email_send", to=AGENT, subject="plain")
    assert "it was sent, but no copy was kept" in sent["warning"]
    assert box.ok("email_wait")["message"]["message_id"] == sent["message_id"]
    assert "may have been sent" in box.error("email_send", to=AGENT, subject="hang up")["message"]


def test_auth_login_and_an_address_that_is_not_ascii(servers, configured):
    box = configured(smtp="login")
    assert box.ok("email_send", to="Zoë <zoë@far.test>")["accepted"] == ["zoë@far.test"]
    envelope, _ = servers.last()
    assert envelope.smtp_utf8 and envelope.rcpt_tos == ["zoë@far.test"]
    assert " <zoë@far.test>\r\n".encode() in envelope.content


def test_starttls_never_falls_back(servers, configured):
    box = configured(smtp="relay")
    assert "does not offer STARTTLS" in box.error("email_send", to=AGENT)["message"]
    assert not servers.exchanger.accepted


def test_an_imap_server_without_starttls_hears_no_password_and_one_that_is_down_is_named(
    servers, configured
):
    with (
        socket.create_server(("127.0.0.1", 0)) as mock,
        concurrent.futures.ThreadPoolExecutor() as pool,
    ):
        mock.settimeout(60)
        port = servers.ports["mock"] = mock.getsockname()[1]
        box = configured(imap="mock")
        refusal = pool.submit(box.error, "email_inbox")
        with mock.accept()[0] as client, client.makefile("rwb", 0) as stream:
            stream.write(b"* OK\r\n")
            tag = stream.readline().split()[0]
            stream.write(b"* CAPABILITY IMAP4rev1 AUTH=PLAIN\r\n%s OK done\r\n" % tag)
            assert stream.read() == b""
        assert "does not offer STARTTLS" in refusal.result()["message"]
        mock.shutdown(socket.SHUT_RDWR)
        assert f"127.0.0.1:{port}" in box.error("email_inbox")["message"]


@pytest.mark.parametrize("settings", [{}, TLS], ids=["starttls", "tls"])
def test_a_certificate_for_another_name_is_refused(configured, settings):
    for message in refusals(configured(host="localhost", **settings)):
        assert "is not trusted" in message and "localhost" in message


def test_tls_on_a_plain_port_names_the_setting(configured):
    imap, smtp = refusals(configured(imap_security="tls", smtp_security="tls"))
    assert "`imap_security`" in imap and "`smtp_security`" in smtp


def test_a_wrong_password_is_named_and_not_shown(configured):
    for message in refusals(configured(password=PASSWORDS[PLAIN])):
        assert f"refused the login of {AGENT}" in message and "Authentication failed" in message
        assert "sesame" not in message


def test_mail_goes_only_to_the_allowed_recipients(servers, configured):
    rules = ["Boss@far.test", "@bücher.test"]
    box = configured(recipients=rules)
    assert box.ok("email_address") == {"address": AGENT, "name": "", "recipients": rules}
    for other in [
        "x@far.test",
        "boss@far.test <x@far.test>",
        "x@sub.bücher.test",
        "x@bücher.test.far.test",
        "x%far.test@bücher.test",
    ]:
        assert "may not go to" in box.error("email_send", to="boss@far.test", bcc=other)["message"]
    assert not servers.exchanger.accepted
    sent = box.ok("email_send", to=["boss@FAR.test", "x@BÜCHER.test"])
    assert sent["accepted"] == ["boss@far.test", "x@xn--bcher-kva.test"]


def test_an_empty_list_of_recipients_allows_nobody(configured):
    assert "allows nobody" in configured(recipients=[]).error("email_send", to=AGENT)["message"]
