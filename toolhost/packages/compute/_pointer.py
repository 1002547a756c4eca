"""Moves, clicks, drags and scrolls the desktop's mouse."""

from __future__ import annotations

from ._desktop import run

_BUTTONS = {"left": 1, "middle": 2, "right": 3}
_WHEEL = {"up": 4, "down": 5, "left": 6, "right": 7}
_DRAG_STEPS = 10


def move(place: tuple[int, int]) -> None:
    # A call that was cancelled may have left a button down.
    releases = [word for number in _BUTTONS.values() for word in ("mouseup", number)]
    run("xdotool", *releases, "mousemove", *place)


def click(button: str, times: int) -> None:
    run("xdotool", "click", "--repeat", times, "--delay", 30, _BUTTONS[button])


def scroll(direction: str, notches: int) -> None:
    run("xdotool", "click", "--repeat", notches, "--delay", 20, _WHEEL[direction])


def drag(button: str, start: tuple[int, int], end: tuple[int, int]) -> None:
    """Drags in several steps.

    A program starts a drag on one motion event, and finds the drop target on later ones.
    """
    path: list[object] = []
    for step in range(1, _DRAG_STEPS + 1):
        place = (a + (b - a) * step // _DRAG_STEPS for a, b in zip(start, end))
        path += ["sleep", 0.03, "mousemove", *place]
    number = _BUTTONS[button]
    run("xdotool", "mousedown", number, *path, "sleep", 0.1, "mouseup", number)


def position() -> dict[str, int]:
    fields = dict(field.split(":") for field in run("xdotool", "getmouselocation").split())
    return {"x": int(fields["x"]), "y": int(fields["y"])}
