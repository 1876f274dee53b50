"""What an experiment gives."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Plot:
    x_label: str
    y_label: str
    curves: dict[str, tuple[list[float], list[float]]]


@dataclass(frozen=True, slots=True)
class Result:
    name: str
    published: str
    measured: str
    agrees: bool
    plot: Plot | None = field(default=None, repr=False)
