"""Types text and presses keys on the desktop."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from string import Template

from splox import service

from . import _waiting
from ._desktop import DISPLAY, FOLDER, run

_MOST_CHARACTERS = 2000
_MOST_PRESSES = 200

# Key codes that are unused on Xvfb's keyboard. Characters that have no key are mapped to them.
# xdotool can do that itself, but it removes the mapping so soon that a busy program loses the
# character.
_SPARE_CODES = (
    8,
    93,
    97,
    103,
    120,
    132,
    149,
    154,
    168,
    178,
    183,
    184,
    197,
    202,
    217,
    219,
    222,
    230,
    248,
)
# Loading a whole keymap is one change. xmodmap would make one change for each key, and Openbox
# would lag for seconds.
_LAYOUT = Template("""xkb_keymap {
  xkb_keycodes { include "evdev" $codes };
  xkb_types { include "complete" };
  xkb_compatibility { include "complete" };
  xkb_symbols { include "pc+us+inet(evdev)" $keys };
};""")

# Maps the key names that people and browsers use to X's names.
_ALIASES = {
    "ctrl": "Control_L",
    "control": "Control_L",
    "shift": "Shift_L",
    "alt": "Alt_L",
    "super": "Super_L",
    "meta": "Super_L",
    "win": "Super_L",
    "cmd": "Super_L",
    "enter": "Return",
    "esc": "Escape",
    "del": "Delete",
    "pageup": "Prior",
    "pagedown": "Next",
    "arrowup": "Up",
    "arrowdown": "Down",
    "arrowleft": "Left",
    "arrowright": "Right",
}
_TYPED_AS = {"\n": "Return", "\t": "Tab"}


def type_text(text: str) -> None:
    if len(text) > _MOST_CHARACTERS:
        raise service.InvalidArguments(
            f"text has {len(text):,} characters, and one call types at most {_MOST_CHARACTERS:,}."
        )
    text = re.sub(r"\r\n?", "\n", text)
    for character in text:
        if unicodedata.category(character) in ("Cc", "Cs") and character not in _TYPED_AS:
            raise service.InvalidArguments(
                f'text has U+{ord(character):04X}, which cannot be typed. Press keys with "key".'
            )
    _release_all()
    for piece, foreign in _pieces(text):
        if foreign:
            _map_spare_keys(foreign)
        symbols = (_TYPED_AS.get(character) or _symbol(character) for character in piece)
        run("xdotool", "key", "--clearmodifiers", "--delay", 4, *symbols)


def press(keys: str) -> None:
    combinations = _combinations(keys)
    if not 1 <= len(combinations) <= _MOST_PRESSES:
        raise service.InvalidArguments(
            f"name 1 to {_MOST_PRESSES} keys or combinations. The space bar is Space."
        )
    _release_all()
    run("xdotool", "key", "--delay", 30, *combinations)


@contextmanager
def holding(keys: str) -> Iterator[None]:
    held = _combinations(keys)
    _release_all()
    if held:
        run("xdotool", "keydown", *held)
    yield
    if held:
        run("xdotool", "keyup", *held)


def _release_all() -> None:
    """Releases every key, since a cancelled call may have left some pressed.

    xdotool reads numbers from 10 up as key codes.
    """
    run("xdotool", "keyup", "--delay", 0, "Escape", *range(10, 256))


def _pieces(text: str) -> Iterator[tuple[str, list[str]]]:
    """Splits the text into pieces whose non-ASCII characters all fit on the spare keys."""
    start = 0
    foreign: list[str] = []
    for at, character in enumerate(text):
        if character.isascii() or character in foreign:
            continue
        if len(foreign) == 2 * len(_SPARE_CODES):
            yield text[start:at], foreign
            start, foreign = at, []
        foreign.append(character)
    yield text[start:], foreign


def _map_spare_keys(characters: list[str]) -> None:
    """Maps the characters to the spare keys, two for each key: one plain and one with Shift."""
    symbols = [_symbol(character) for character in characters]
    pairs = zip(_SPARE_CODES, symbols[::2], symbols[1::2] + symbols[-1:])
    layout = _LAYOUT.substitute(
        codes="".join(f"<S{code}> = {code};" for code in _SPARE_CODES),
        keys="".join(
            f'key <S{code}> {{ type = "TWO_LEVEL", [{a}, {b}] }};' for code, a, b in pairs
        ),
    )
    (FOLDER / "layout.xkb").write_text(layout)
    # A program translates a key press only when it handles the event, using the latest layout that
    # it knows. So let it catch up before and after the layout changes.
    _waiting.for_delivery()
    run("xkbcomp", FOLDER / "layout.xkb", DISPLAY)
    _waiting.for_delivery()


def _symbol(character: str) -> str:
    return f"U{ord(character):04X}"


def _combinations(keys: str) -> list[str]:
    """Translates key combinations to X's names.

    The names are checked here, because xdotool skips an unknown one and presses the rest.
    """
    if not keys:
        return []
    symbols = run("xkbcomp", "-xkb", DISPLAY, "-").partition("xkb_symbols")[2]
    on_keyboard = re.findall(r"(?<=[\[,]) +([A-Za-z]\w+)(?=,| \])", symbols.replace("NoSymbol", ""))
    names = {_folded(name): name for name in on_keyboard} | _ALIASES
    words = re.sub(r"(?<=\w\w) \+ (?=\S)", "+", keys).split()  # As in "ctrl + a".
    return [_combination(word, names) for word in words]


def _combination(word: str, names: dict[str, str]) -> str:
    parts = re.split(r"(?<=[^+])\+(?=.)", word)
    symbols = []
    for part in parts:
        if len(part) == 1 and "!" <= part <= "~":
            # In "ctrl+A", the A names the key, and does not add Shift.
            symbols.append(_symbol(part.lower() if len(parts) > 1 else part))
        elif _folded(part) in names:
            symbols.append(names[_folded(part)])
        else:
            near = difflib.get_close_matches(_folded(part)[:40], names, n=1, cutoff=0.7)
            hint = f'Did you mean "{near[0]}"?' if near else 'To enter text, use "type".'
            raise service.InvalidArguments(f'there is no key "{part:.40}". {hint}')
    return "+".join(symbols)


def _folded(name: str) -> str:
    return name.lower().replace("_", "")
