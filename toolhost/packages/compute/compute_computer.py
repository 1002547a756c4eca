"""The tool that operates the sandbox's desktop."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from splox import Range, service

from . import _desktop, _keyboard, _launcher, _pointer, _screen, _viewer, _waiting

# For each action: the parameters that it requires, and those that it also accepts. Only parameters
# that default to None are listed.
_PARAMETERS: dict[str, tuple[list[str], list[str]]] = {
    "screenshot": ([], []),
    "open_url": (["url"], []),
    "open": (["command"], []),
    "click": (["x", "y"], ["keys"]),
    "move": (["x", "y"], []),
    "drag": (["x", "y", "to_x", "to_y"], ["keys"]),
    "scroll": ([], ["x", "y", "keys"]),
    "type": (["text"], []),
    "key": (["key"], []),
    "hotkey": (["keys"], []),
    "vnc_url": ([], ["expires_in_seconds"]),
}
# Hints for a caller who passed an argument that belongs to a similar action.
_ADVICE = {
    ("open", "url"): 'Use the action "open_url" for a url.',
    ("key", "keys"): 'It takes `key`, and "hotkey" takes `keys`.',
    ("hotkey", "key"): 'It takes `keys`, and "key" takes `key`.',
}
_LINK_SECONDS = 3600


def compute_computer(
    action: Literal[
        "screenshot",
        "open_url",
        "open",
        "click",
        "move",
        "drag",
        "scroll",
        "type",
        "key",
        "hotkey",
        "vnc_url",
    ],
    x: Annotated[int, Range(ge=0, le=1279)] | None = None,
    y: Annotated[int, Range(ge=0, le=799)] | None = None,
    text: str | None = None,
    keys: str | list[str] | None = None,
    url: str | None = None,
    command: str | None = None,
    to_x: Annotated[int, Range(ge=0, le=1279)] | None = None,
    to_y: Annotated[int, Range(ge=0, le=799)] | None = None,
    button: Literal["left", "middle", "right"] = "left",
    clicks: Annotated[int, Range(ge=1, le=3)] = 1,
    direction: Literal["up", "down", "left", "right"] = "down",
    amount: Annotated[int, Range(ge=1, le=100)] = 5,
    screenshot: bool = True,
    key: str | None = None,
    expires_in_seconds: Annotated[int, Range(ge=1, le=86400)] | None = None,
    target: str = "",
) -> Any:
    """See and use a desktop of 1280 by 800 pixels in the sandbox, with a mouse, a keyboard and a
    web browser. Each action shows you the screen. Commands reach the desktop with DISPLAY=:20.

    The screen keeps its windows until the sandbox stops. Each action waits a moment for it to come
    to rest. It needs the `desktop` image.

    Args:
        action: "open_url" opens `url` in a new tab; "open" starts `command`; "click", "move" and
            "scroll" act at `x` and `y`; "drag" goes from there to `to_x` and `to_y`; "type" enters
            `text`, "key" presses `key` and "hotkey" `keys`, all where the focus is; "vnc_url" gives
            a link with which a person can watch and take over.
        x: Pixels from the left edge of the screenshot.
        y: Pixels from its top edge.
        text: At most 2,000 characters of any language. A line end presses Enter, and a tab Tab.
        keys: A combination, as `ctrl+shift+t` or a list; for "click", "drag" and "scroll", what to
            hold down meanwhile.
        url: An http, https or file address.
        command: A shell command that starts a program with a window, such as `xterm`.
        to_x: For "drag": where to let go.
        to_y: Likewise.
        button: For "click" and "drag".
        clicks: For "click": 2 is a double click, and 3 selects a line.
        direction: For "scroll".
        amount: For "scroll": notches of the wheel. In Chromium each is 120 pixels.
        screenshot: False leaves the picture out, for steps that you need not see.
        key: A character, or a name such as Enter, Escape, Backspace, Space, PageDown or F5. Put
            spaces between several, as in `Down Down Tab`.
        expires_in_seconds: How long the link works. By default, an hour.
        target: Only the sandbox has a desktop.

    Returns:
        images: The screen after the action, as a list of one `media_type` and base64 `data`.
        caption: For "screenshot". Python code gets only this string, and you see the screen.
        window: The title of the window that has the focus, or null.
        x, y: Where the pointer is.
        job, message: Of what was opened: its name for compute_job, and that it has no window yet.
        url, expires_in_seconds: All that "vnc_url" returns.
    """
    arguments = dict(locals())
    _check(action, target, arguments)
    combination = "+".join(keys) if isinstance(keys, list) else keys or ""
    result: dict[str, Any] = {}
    with _desktop.locked():
        if action == "vnc_url":
            return _viewer.link(expires_in_seconds or _LINK_SECONDS)
        if action in ("open_url", "open"):
            result = _launcher.browse(url) if url else _launcher.launch(command or "")
        elif action == "type":
            _keyboard.type_text(text or "")
        elif action in ("key", "hotkey"):
            _keyboard.press(key or combination)
        elif action != "screenshot":
            here = _pointer.position()
            place = (here["x"] if x is None else x, here["y"] if y is None else y)
            with _keyboard.holding(combination):
                _pointer.move(place)
                if action == "click":
                    _pointer.click(button, clicks)
                elif action == "drag":
                    _pointer.drag(button, place, (to_x or 0, to_y or 0))
                elif action == "scroll":
                    _pointer.scroll(direction, amount)
        _waiting.for_idle()
        result.update(window=_screen.focused_title(), **_pointer.position())
        if screenshot:
            result["images"] = [_screen.capture()]
    if screenshot and action == "screenshot":
        result["caption"] = f"Screenshot (1280x800px) of {result['window'] or 'the desktop'}"
    return result


def _check(action: str, target: str, arguments: dict[str, Any]) -> None:
    if target not in ("", "sandbox"):
        raise service.InvalidArguments(
            f"only the sandbox has a desktop, so target cannot be {target!r:.100}."
        )
    needed, optional = _PARAMETERS[action]
    names = dict.fromkeys(name for both in _PARAMETERS.values() for name in both[0] + both[1])
    given = [name for name in names if arguments[name] not in (None, "", [])]
    if extra := [name for name in given if name not in needed + optional]:
        advice = _ADVICE.get((action, extra[0]), "")
        raise service.InvalidArguments(
            f'"{action}" does not take {" or ".join(extra)}. {advice}'.strip()
        )
    if missing := [name for name in needed if name not in given]:
        raise service.InvalidArguments(f'"{action}" needs {" and ".join(missing)}.')
