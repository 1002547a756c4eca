"""Version 2 of Meshy's API, which fits a skeleton to a model and then applies motions to it."""

from __future__ import annotations

import base64
import json
from typing import Any
from urllib.parse import quote

from splox import service

MOST_MODEL_BYTES = 70 << 20  # Meshy takes 100 MB of base64.
MOST_FACES = 380_000
# Maps each motion's name to its id in Meshy's library. The comments give Meshy's names.
ACTIONS = {
    "walk": 30,  # Casual_Walk
    "run": 14,  # Run_02
    "idle": 0,  # Idle
    "jump": 466,  # Regular_Jump
    "dance": 64,  # All_Night_Dance
    "wave": 28,  # Big_Wave_Hello
    "sit": 33,  # Chair_Sit_Idle_M
    "bow": 41,  # Formal_Bow
    "clap": 299,  # Stand_Clap_and_Sit_Down
    "cheer": 59,  # Victory_Cheer
    "talk": 56,  # Stand_and_Chat
    "phone": 50,  # Phone_Call_Gesture
    "punch": 198,  # Punch_Combo
    "kick": 207,  # Roundhouse_Kick
    "die": 8,  # Dead
    "sneak": 559,  # Sneaky_Walk
    "swim": 569,  # Swim_Forward
    "climb": 438,  # Ladder_Climb_Loop
}
_SILENCE_SECONDS = 300


class Declined(service.Refusal):
    """Meshy refused the request, or its task failed."""


class Busy(service.Refusal):
    """The account has too many requests or tasks for now."""


def rig(model: bytes, height_meters: float | None) -> str:
    """Starts a task, and returns its id."""
    url = "data:model/gltf-binary;base64," + base64.b64encode(model).decode()
    height = {"height_meters": height_meters} if height_meters else {}
    return str(_ask("/rigging", {"model_url": url, **height})["id"])


def animate(rig_task: str, motion: str) -> str | None:
    """Starts a task and returns its id, or None if Meshy is busy."""
    try:
        order = {"rig_task_id": rig_task, "action_id": ACTIONS[motion]}
        return str(_ask("/animations", order)["id"])
    except Busy:
        return None


def output(task: str) -> dict[str, Any] | None:
    """Returns the task's output, or None if the task is unfinished or Meshy is busy."""
    try:
        reply = _ask(f"/tasks/{quote(task, safe='')}")
    except Busy:
        return None
    if reply.get("status") in ("PENDING", "IN_PROGRESS"):
        return None
    if not isinstance(made := reply.get("output"), dict):
        reason = (reply.get("task_error") or {}).get("message") or reply.get("status")
        raise Declined(f"Meshy's task failed: {reason!s:.1000}")
    return made


def _ask(path: str, order: dict[str, Any] | None = None) -> dict[str, Any]:
    """Creates a task from `order`, or without an order fetches the task at `path`."""
    settings, headers = service.settings(), {"Content-Type": "application/json"}
    if key := settings.get("rig_3d_key"):
        headers["Authorization"] = f"Bearer {key}"
    method, body = ("POST", json.dumps(order).encode()) if order else ("GET", None)
    url = f"{settings.get('rig_3d_url')}/openapi/v2{path}"
    answer = service.request(method, url, headers, body, _SILENCE_SECONDS)
    if answer.status in (200, 202) and isinstance(task := answer.json(), dict) and "id" in task:
        return task
    kind = Busy if answer.status == 429 else Declined if answer.status < 500 else service.Refusal
    raise kind(f"Meshy answered {answer.status}: {answer.excerpt()}")
