"""The link to the live screen, through a real gateway, x11vnc and websockify."""

import asyncio
import struct
from urllib.parse import parse_qs, urlsplit

import pytest
import websockets
from gateway.console.browser import open_browser
from gateway.http.gateway_node import GatewayNode, fetch
from host import reserve_port
from node import eventually


def socket_of(link):
    """Where noVNC connects, as it reads that from the link."""
    parts = urlsplit(link)
    return f"ws://{parts.netloc}/{parse_qs(parts.fragment)['path'][0]}"


async def visit(address, pointer, has_moved):
    """Speaks RFB 3.8 far enough to learn the screen's size and move the pointer."""
    async with websockets.connect(address, open_timeout=60) as peer:
        assert await peer.recv() == b"RFB 003.008\n"
        for message in b"RFB 003.008\n", b"\1", b"\1":  # No password, and a shared screen.
            await peer.send(message)
            reply = await peer.recv()
        await peer.send(struct.pack(">BBHH", 5, 0, *pointer))
        await asyncio.to_thread(eventually, has_moved)
        return struct.unpack_from(">HH", reply)


def test_a_person_sees_and_drives_the_screen_only_with_the_whole_link():
    with GatewayNode() as node:
        box = node.sandbox()
        first = box.ok("compute_computer", action="vnc_url")
        shared = box.ok("compute_computer", action="vnc_url", expires_in_seconds=1800)
        assert (first["expires_in_seconds"], shared["expires_in_seconds"]) == (3600, 1800)
        assert b"noVNC" in fetch(shared["url"].partition("#")[0]).data

        def has_moved():
            return "x:12 y:34 " in box.sh("DISPLAY=:20 xdotool getmouselocation")

        address = socket_of(shared["url"])
        assert asyncio.run(visit(address, (12, 34), has_moved)) == (1280, 800)
        with pytest.raises(websockets.InvalidHandshake):
            asyncio.run(visit(address[:-1], (0, 0), has_moved))
        # The only port is websockify's, so a page in the sandbox cannot go around the token.
        listening = box.sh("awk '$4 == \"0A\" {print $2}' /proc/net/tcp*").split()
        assert listening == [f"0100007F:{61090:X}"]


@pytest.mark.peers
def test_the_page_also_connects_where_the_gateway_confines_it():
    address = f"127.0.0.1:{reserve_port()}"
    config = f'ports_listen = "{address}"\nports_url = "http://{address}"'
    with GatewayNode(config) as node, open_browser() as browser:
        browser.do(None, "goto", node.sandbox().ok("compute_computer", action="vnc_url")["url"])
        browser.do("html.noVNC_connected", "waitFor", {"state": "attached"})
        assert browser.script("window.origin") == "null"


def test_what_a_link_lacks_is_named(sandbox):
    box = sandbox()
    assert "[gateway]" in box.error("compute_computer", action="vnc_url")["message"]
    box.sh("rm -r /usr/bin/x11vnc /usr/share/novnc", user="root")  # From its overlay only.
    assert "Debian's x11vnc novnc" in box.error("compute_computer", action="vnc_url")["message"]
