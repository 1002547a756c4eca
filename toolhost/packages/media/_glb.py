"""Gets a binary glTF file and looks into it, since a 3D server does not say what it left undone."""

from __future__ import annotations

import json
import struct

from splox import service

_MAGIC = b"glTF"
_MOST_BYTES = 256 << 20


def download(url: object) -> bytes:
    """A model that a provider has put on a host of its choice, where the caller's rules hold."""
    if not isinstance(url, str):
        raise service.Refusal("the 3D server's answer has no address of a GLB.")
    file = service.download(url, _MOST_BYTES).path
    model = file.read_bytes()
    file.unlink()  # The service's files count as its memory.
    inspect(model)
    return model


def is_unfinished(model: bytes) -> bool:
    """Whether it is only the start of one. The server hands out a file while it still writes it."""
    if len(model) < 12:
        return _MAGIC.startswith(model[:4])
    return model.startswith(_MAGIC) and len(model) < int.from_bytes(model[8:12], "little")


def inspect(model: bytes) -> tuple[int, bool]:
    """How many triangles it has, and whether it has a map of metalness and roughness."""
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
