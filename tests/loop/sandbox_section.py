"""Takes the system prompt's section on the sandbox out of a request to any of the APIs.

The section depends on the host. The mock server keeps it apart, so that a test can compare the rest
of a request exactly.
"""

import re

SECTION = re.compile(r"(\n\n)?(# Sandbox\n\n.*?)(?=\n\n|\Z)", re.DOTALL)


def take_section(request):
    """Returns the section or "", and leaves the request as it would be without one."""
    found = []

    def without(value):
        if isinstance(value, str):
            found.extend(match[2] for match in SECTION.finditer(value))
            rest = SECTION.sub("", value)
            return rest.removeprefix("\n\n") if value.startswith("# Sandbox") else rest
        if isinstance(value, list):
            return [part for part in map(without, value) if part]
        key = next(key for key in ("text", "content", "parts") if key in value)
        rest = without(value[key])
        return {**value, key: rest} if rest else None

    for key in {"system", "instructions", "systemInstruction"} & set(request):
        request[key] = without(request[key])
        if not request[key]:
            del request[key]
    messages = request.get("messages") or [{}]
    if messages[0].get("role") in ("system", "developer"):
        messages[:1] = without(messages[:1])
    return "".join(found)
