"""Connects to the IMAP or SMTP server, with the security that the settings ask for."""

from __future__ import annotations

import imaplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Literal

from splox import service
from splox_constants import RELOAD_ADVICE

_TLS_PORTS = (465, 993)


class Server:
    def __init__(self, protocol: Literal["imap", "smtp"]) -> None:
        settings = service.settings()
        self.protocol = protocol
        self.host: str = settings[protocol]["host"]
        self.port: int = settings[protocol]["port"]
        usual = "tls" if self.port in _TLS_PORTS else "starttls"
        self.security: str = settings.get(f"{protocol}_security", usual)
        self.username: str = settings.get("username", settings["address"])
        self.password: str = settings["password"]

    def __str__(self) -> str:
        return f"the {self.protocol.upper()} server {self.host}:{self.port}"

    def connect(self) -> socket.socket:
        plain = service.connect(self.host, self.port)
        if self.security == "tls":
            return tls().wrap_socket(plain, server_hostname=self.host)
        return plain

    def plain_credentials(self) -> bytes:
        """Returns the credentials for SASL PLAIN (RFC 4616).

        The login methods of imaplib and smtplib accept only ASCII.
        """
        return f"\0{self.username}\0{self.password}".encode()

    def lacks_starttls(self) -> service.Refusal:
        return service.Refusal(
            f"{self} does not offer STARTTLS, so no password was sent. {self._check_security()}"
        )

    def refused_login(self, reply: str) -> service.Refusal:
        return service.Refusal(
            f"{self} refused the login of {self.username}: {reply}. The operator should check "
            "`username` and the password in [packages.email]." + RELOAD_ADVICE
        )

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            raise service.Refusal(
                f"the certificate of {self} is not trusted: {error.verify_message}"
            ) from None
        except (OSError, imaplib.IMAP4.error) as error:
            # If the client and the server disagree about TLS, the result is an SSL error or a
            # time-out.
            unsure = isinstance(error, ssl.SSLError) or "timed out" in str(error)
            advice = f" {self._check_security()}" if unsure else ""
            raise service.Refusal(f"the exchange with {self} failed: {error}.{advice}") from None

    def _check_security(self) -> str:
        return f'The operator should check `{self.protocol}_security`, which is "{self.security}".'


@cache
def tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def reply_text(reply: object) -> str:
    """Shortens a server's reply to one line, for an error message."""
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else str(reply)
    return " ".join(text.split())[:500].rstrip(".")
