"""Downloads and inspects binary glTF (GLB) files.

Inspection is needed because a 3D server does not report the options that it ignored.
"""

from __future__ import annotations

import json
import struct

from splox import service

_MAGIC = b"glTF"
_MOST_BYTES = 256 << 20


def download(url: object) -> bytes:
    """Downloads a model from a URL that the provider chose, under the caller's network rules."""
    if not isinstance(url, str):
        raise service.Refusal("the 3D server's answer has no address of a GLB.")
    file = service.download(url, _MOST_BYTES).path
    model = file.read_bytes()
    file.unlink()  # Files in a service sandbox count toward its memory limit.
    inspect(model)
    return model


def is_unfinished(model: bytes) -> bool:
    """Whether the data is only the start of a GLB.

    The server serves a file while still writing it.
    """
    if len(model) < 12:
        return _MAGIC.startswith(model[:4])
    return model.startswith(_MAGIC) and len(model) < int.from_bytes(model[8:12], "little")


def inspect(model: bytes) -> tuple[int, bool]:
    """Returns the model's triangle count, and whether it has a metallic-roughness texture."""
    try:
        magic, version, size, json_size = struct.unpack_from("<4sIII", model)
        if (magic, version, size) != (_MAGIC, 2, len(model)):
            raise ValueError
        scene = json.loads(model[20 : 20 + json_size])
        corners = sum(
            scene["accessors"][part.get("indices", part["attributes"]["POSITION"])]["count"]
            for mesh in scene.get("meshes", [])
            for part in mesh["primitives"]
        )
        surfaces = [each.get("pbrMetallicRoughness", {}) for each in scene.get("materials", [])]
        return corners // 3, any("metallicRoughnessTexture" in surface for surface in surfaces)
    except (struct.error, ValueError, LookupError, TypeError, AttributeError):
        raise service.Refusal(f"the 3D server sent no binary glTF: {model[:60]!r}") from None
