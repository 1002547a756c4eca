"""The answers that a hook makes with `t`, such as t.Deny(reason)."""

from __future__ import annotations


class Verdict:
    def __init__(self, spelling: str, points: tuple[str, ...], **answer: object) -> None:
        self.spelling, self.points, self.answer = spelling, points, answer
        self.flaw = ""  # Says which required argument is missing, if any.

    def __repr__(self) -> str:
        return self.spelling

    def requiring(self, what: str, *texts: object) -> Verdict:
        if not all(isinstance(text, str) and text.strip() for text in texts):
            self.flaw = f"without {what}"
        return self


USE_DEFAULT = Verdict("t.USE_DEFAULT", ())


class Verdicts:
    USE_DEFAULT = USE_DEFAULT

    @staticmethod
    def Deny(reason: object = "") -> Verdict:
        said = str(reason or "hooks/tools.py denied the call.")
        return Verdict("t.Deny(...)", ("tools.before",), decision="deny", reason=said)

    @staticmethod
    def Ask(reason: object) -> Verdict:
        return Verdict("t.Ask(...)", ("tools.before",), decision="ask", reason=str(reason))

    @staticmethod
    def Replace(result: object) -> Verdict:
        return Verdict("t.Replace(...)", ("tools.after",), decision="answered", result=result)

    @staticmethod
    def Reject(reason: object = "") -> Verdict:
        said = str(reason or "hooks/guard.py rejected it.")
        guards = ("guard.on_input", "guard.on_output")
        return Verdict("t.Reject(...)", guards, decision="reject", reason=said)

    @staticmethod
    def Done(reason: object = "") -> Verdict:
        said = str(reason or "hooks/stop.py ended the run.")
        return Verdict("t.Done(...)", ("stop.done",), decision="done", reason=said)

    @staticmethod
    def AskAgain(text: str = "") -> Verdict:
        verdict = Verdict("t.AskAgain(...)", ("stop.done",), decision="ask_again", value=text)
        return verdict.requiring("text for the model", text)

    @staticmethod
    def Retry(seconds: float = 0) -> Verdict:
        # The loop waits 30 seconds at most. max() turns a NaN into zero.
        wait = min(max(0.0, float(seconds)), 86400.0)
        return Verdict("t.Retry(...)", ("errors.on",), decision="retry", value=wait)

    @staticmethod
    def Switch(provider: str = "", model: str = "") -> Verdict:
        choice = {"provider": provider, "model": model}
        verdict = Verdict("t.Switch(...)", ("errors.on",), decision="switch", value=choice)
        return verdict.requiring("both a provider and a model", provider, model)

    @staticmethod
    def Escalate() -> Verdict:
        return Verdict("t.Escalate()", ("errors.on",), decision="escalate")
