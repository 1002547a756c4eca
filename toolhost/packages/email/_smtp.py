"""Hands a message to the SMTP server."""

from __future__ import annotations

import smtplib
import socket
from base64 import b64encode
from contextlib import closing, suppress

from splox import service

from ._servers import Server, reply_text, tls


class _Client(smtplib.SMTP):
    def __init__(self, server: Server) -> None:
        self._server = server
        super().__init__(server.host, server.port, local_hostname="[127.0.0.1]")

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        return self._server.connect()

    def data(self, msg: object) -> tuple[int, bytes]:
        assert isinstance(msg, bytes)
        try:
            return super().data(msg)
        except smtplib.SMTPServerDisconnected:
            raise service.Refusal(
                f"{self._server} took the message and did not answer. It may have been sent."
            ) from None


def submit(sender: str, recipients: list[str], message: bytes) -> dict[str, str]:
    """Sends the message, and returns the reason for each recipient that was refused.

    It raises if all recipients were refused.
    """
    server = Server("smtp")
    with server.explaining_failures(), closing(_Client(server)) as client:
        _secure(client, server)
        _log_in(client, server)
        refused = _send(client, server, sender, recipients, message)
        with suppress(OSError):
            # The server has accepted the message, so an error in QUIT does not matter.
            client.quit()
        return refused


def _secure(client: _Client, server: Server) -> None:
    client.ehlo_or_helo_if_needed()
    if server.security == "starttls":
        if not client.has_extn("starttls"):
            raise server.lacks_starttls()
        client.starttls(context=tls())
        client.ehlo_or_helo_if_needed()


def _log_in(client: _Client, server: Server) -> None:
    offered = client.esmtp_features.get("auth", "").upper().split()
    if not offered:
        return  # The server offers no login, like a relay that trusts its clients' IP addresses.
    if "PLAIN" in offered:
        mechanism, answers = "PLAIN", [server.plain_credentials()]
    elif "LOGIN" in offered:
        mechanism, answers = "LOGIN", [server.username.encode(), server.password.encode()]
    else:
        raise service.Refusal(f"{server} takes no password, only {', '.join(offered)}.")
    code, reply = client.docmd("AUTH", mechanism)
    while code == 334 and answers:
        code, reply = client.docmd(b64encode(answers.pop(0)).decode())
    if code != 235:
        raise server.refused_login(_reason(code, reply))


def _send(
    client: _Client, server: Server, sender: str, recipients: list[str], message: bytes
) -> dict[str, str]:
    most = client.esmtp_features.get("size", "")
    if most.isdecimal() and 0 < int(most) < len(message):
        raise service.InvalidArguments(
            f"the message has {len(message)} bytes once encoded, and {server} takes at most {most}."
        )
    foreign = [address for address in (sender, *recipients) if not address.isascii()]
    if foreign and not client.has_extn("smtputf8"):
        raise service.Refusal(f"{foreign[0]} is not ASCII, and {server} lacks SMTPUTF8.")
    options = ["SMTPUTF8", "BODY=8BITMIME"] if foreign else []
    try:
        refused = client.sendmail(sender, recipients, message, options)
    except smtplib.SMTPRecipientsRefused as error:
        reasons = "; ".join(f"{to}: {_reason(*why)}" for to, why in error.recipients.items())
        raise service.Refusal(f"nothing was sent, since {server} refused {reasons}.") from None
    except smtplib.SMTPResponseException as error:
        what = f"the sender {sender}" if isinstance(error, smtplib.SMTPSenderRefused) else "it"
        reason = _reason(error.smtp_code, error.smtp_error)
        raise service.Refusal(
            f"the message was not sent, since {server} refused {what}: {reason}."
        ) from None
    return {to: _reason(*why) for to, why in refused.items()}


def _reason(code: int, reply: bytes | str) -> str:
    return f"{code} {reply_text(reply)}" + (" (temporary)" if code // 100 == 4 else "")
