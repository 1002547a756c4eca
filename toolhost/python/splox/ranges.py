"""Bounds for a tool's numeric parameter."""

from __future__ import annotations


class Range:
    """As in `Annotated[int, Range(ge=1, le=100)]`: above `gt`, at least `ge`, at most `le`."""

    def __init__(
        self, *, gt: float | None = None, ge: float | None = None, le: float | None = None
    ) -> None:
        self.gt, self.ge, self.le = gt, ge, le

    def __repr__(self) -> str:
        bounds = (f"{name}={bound}" for name, bound in vars(self).items() if bound is not None)
        return f"Range({', '.join(bounds)})"
