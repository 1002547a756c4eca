"""Validates what context.build returned: an edit of the request, or with `messages` a new one."""

from __future__ import annotations

from splox.declarations import GENERATION_FIELDS, field_mistake

from .malformed import MalformedError, is_text, kind_of, refuse_unknown_keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_KEYS = ("system", "model", "messages", "response_mode", "tool_choice", "tools", "generation")
_MESSAGE_KEYS = {
    "system": ("role", "content"),
    "user": ("id", "role", "content"),
    "assistant": ("id", "role", "content", "calls"),
    "tool": ("id", "role", "content", "call_id", "images"),
}


def read_edit(returned: Any) -> dict[str, Any]:
    """Returns the edit in the loop's format, where each key replaces that part of the request."""
    if not isinstance(returned, dict):
        raise MalformedError(kind_of(returned))
    refuse_unknown_keys(returned, _KEYS)
    edit = {key: value for key, value in returned.items() if value is not None}
    edit.pop("response_mode", None)  # A reply is always streamed.
    if "tool_choice" in returned:
        edit.setdefault("tool_choice", "")
    if "messages" in edit:
        _make_whole(edit)
    elif "system" in edit and not is_text(edit["system"]):
        raise MalformedError(f"{kind_of(edit['system'])} as the system prompt")
    for key in ("system", "model", "tool_choice"):
        if not isinstance(edit.get(key, ""), str):
            raise MalformedError(f"{kind_of(edit[key])} as {key}")
    if "tools" in edit:
        edit["tools"] = [_tool(entry) for entry in _listed(edit, "tools")]
        if len({tool["name"] for tool in edit["tools"]}) < len(edit["tools"]):
            raise MalformedError("two tools of one name")
    if "generation" in edit:
        edit["generation"] = _generation(edit["generation"])
    return edit


def _listed(edit: dict[str, Any], key: str) -> list[Any]:
    if isinstance(edit[key], (str, dict)) or not hasattr(edit[key], "__iter__"):
        raise MalformedError(f"{kind_of(edit[key])} as {key}, and not a list")
    return list(edit[key])


def _make_whole(edit: dict[str, Any]) -> None:
    messages = _listed(edit, "messages")
    for number, message in enumerate(messages):
        if mistake := _mistake_in(message):
            raise MalformedError(f"messages of which number {number} {mistake}")
    prompts = [message["content"] for message in messages if message["role"] == "system"]
    edit["messages"] = [message for message in messages if message["role"] != "system"]
    if isinstance(edit.get("system", ""), str):
        edit["system"] = "\n\n".join(filter(None, (edit.get("system"), *prompts)))
    edit.setdefault("tool_choice", "")
    edit.setdefault("generation", {})


def _mistake_in(message: Any) -> str:
    if not isinstance(message, dict):
        return f"is {kind_of(message)}, and not a dict"
    role = message.get("role")
    keys = _MESSAGE_KEYS.get(str(role))
    if keys is None:
        return f"has the role {role!r}, which is none of {', '.join(_MESSAGE_KEYS)}"
    if unknown := [key for key in message if key not in keys]:
        return f"has the key {unknown[0]!r}, while a {role} message has {', '.join(keys)}"
    if not isinstance(message.get("content", "" if role == "assistant" else None), str):
        return "needs text as its content"
    if role == "tool" and not is_text(message.get("call_id")):
        return "needs the call_id of the call that it answers"
    calls = message.get("calls", [])
    if not isinstance(calls, (list, tuple)) or not all(map(_is_call, calls)):
        return "needs a list as calls, each with an id, a name and a dict of args"
    if len({call["id"] for call in calls}) < len(calls):
        return "has two calls with the same id"
    return ""


def _is_call(call: Any) -> bool:
    return (
        isinstance(call, dict)
        and is_text(call.get("id"))
        and is_text(call.get("name"))
        and isinstance(call.get("args"), dict)
    )


def _tool(entry: Any) -> dict[str, Any]:
    tool = {"name": entry} if isinstance(entry, str) else entry
    if not isinstance(tool, dict):
        raise MalformedError(f"{kind_of(entry)} as a tool, and not a name or a dict")
    refuse_unknown_keys(tool, ("name", "description", "input_schema"))
    texts_fit = is_text(tool.get("name")) and isinstance(tool.get("description", ""), str)
    if not texts_fit or not isinstance(tool.get("input_schema", {}), dict):
        raise MalformedError("a tool without a name, or with a part of the wrong type")
    return tool


def _generation(given: Any) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise MalformedError(f"{kind_of(given)} as generation, and not a dict")
    refuse_unknown_keys(given, GENERATION_FIELDS)
    settings = {key: value for key, value in given.items() if value is not None}
    for key, value in settings.items():
        if mistake := field_mistake(key, value):
            raise MalformedError(f"a generation that {mistake}")
    return settings
