"""splox-node harness eval ."""

from splox import program


def keeps_the_meaning() -> None:
    run = program().translator("Chegou com dois dias de atraso.", wait=True)
    assert "late" in run.output()
