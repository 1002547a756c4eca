"""Whatever has happened to a run, the chat's next message succeeds with a valid request."""

import random
from types import SimpleNamespace

import pytest
from loop.chat_server import drop, refuse
from loop.limits.provider import APIS, FORBIDDEN, calls, commands, text, views
from node import eventually

PICTURES = ["small.png"] * 3 + ["wide.png", "wide.webp", "cut.png", "garbled.png", "vast.png"]
REFUSALS = [
    (400, "unknown error"),
    (400, "context_length_exceeded"),
    (401, "bad key"),
    (429, "slow down"),
    (500, "oops"),
]
RUNS_IN_A_CHAT = 5


def cut_short(step, then):
    """Sends the first half of the reply's events."""

    def send(api, handler):
        chunks = []
        step(api)(SimpleNamespace(begin=handler.begin, chunk=chunks.append))
        for chunk in chunks[: (len(chunks) - 1) // 2]:
            handler.chunk(chunk)
        then(handler)

    return lambda api: lambda handler: send(api, handler)


class Troubles:
    def __init__(self, chat, seed):
        self.box, self.random = chat.box, random.Random(seed)

    def cancel(self):
        [run] = [run for run in self.box.node.json("runs", "list") if run["status"] == "running"]
        self.box.node.cli("runs", "cancel", run["run"])

    def cancelled_call(self):
        step = commands(self.command(), "touch started; sleep 600", "true")

        def send(api, handler):
            step(api)(handler)
            eventually(lambda: self.box.exec("rm", "started", check=False).returncode == 0)
            self.cancel()

        return lambda api: lambda handler: send(api, handler)

    def command(self):
        lines = self.random.choice([1, 300, 900, 900, 4000, 60000])
        others = [
            f"echo {FORBIDDEN.lower()} | tr a-z A-Z",
            "head -c 9000 /bin/sh",
            "yes 漢字 | head -2000",
            "true " + "abc " * 800,
        ]
        return self.random.choice([f"seq {lines}"] * 12 + others)

    def work(self):
        count = self.random.choice([1, 1, 2, 5])
        return self.random.choice(
            [commands(*[self.command() for _ in range(count)])] * 4
            + [views(*self.random.choices(PICTURES, k=count))] * 2
            + [calls(("no such tool", {}), ("compute_exec", {"command": 7}))]
        )

    def failure(self):
        refusal = refuse(*self.random.choice(REFUSALS))
        return self.random.choice(
            [
                lambda _: refusal,
                lambda _: refusal,
                cut_short(self.work(), drop),
                cut_short(text("Half of an answer"), lambda handler: handler.chunk(b"")),
                cut_short(self.work(), lambda handler: (self.cancel(), drop(handler))),
                text(""),
                text("Cut of", cut=True),
            ]
        )

    def steps(self):
        kinds = [self.work] * 12 + [self.failure] * 5 + [self.cancelled_call]
        return [self.random.choice(kinds)() for _ in range(self.random.randrange(2, 7))]

    def summaries(self):
        return [self.failure() for _ in range(self.random.choice([0, 0, 1, 3]))]

    def message(self):
        return self.random.choice(["Work."] * 6 + ["Read: " + "lorem 12 " * 5000, FORBIDDEN])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("api", APIS)
def test_the_next_message_succeeds(chat, api, seed):
    troubles = Troubles(chat, f"{api} {seed}")
    choose = troubles.random.choice
    chat.begin(
        api,
        model=["narrow", "unknown"][seed % 2],
        memory=choose([None, None, {"strategy": "window"}, {"strategy": "off"}]),
        window=choose([6000, 8000, 12000]),
        sees_images=choose([True, True, False]),
    )
    for number in range(RUNS_IN_A_CHAT):
        chat.send(troubles.message(), *troubles.steps(), summaries=troubles.summaries())
        # Troubled runs also follow each other directly.
        if number == RUNS_IN_A_CHAT - 1 or choose([True, True, False]):
            chat.complete(f"This is question {number}.")
