"""Performance measures. Every result row specifies its measure, unit and direction."""

from __future__ import annotations

from math import nan
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd

# COCO's final target: below it, a function counts as solved and runs are equal.
SOLVED = 1e-8
FRACTION = "fraction"  # a unit whose values are printed as percentages


class Measure(NamedTuple):
    name: str
    column: str  # the column of the runs frame that holds the score
    sign: int  # +1 if higher is better
    worst_value: float = nan  # the score of a failed or infeasible run, or NaN if undefined
    logarithmic: bool = False
    ordinal: bool = False  # values are in the user's units and may be penalties, so only their order is used
    unit: str = ""

    @property
    def direction(self) -> str:
        return "max" if self.sign > 0 else "min"

    @property
    def label(self) -> str:
        """The name and unit, for an axis label or a heading."""
        name = self.name[:1].upper() + self.name[1:]
        return f"{name}, {self.unit}" if self.unit else name

    @property
    def title(self) -> str:
        return f"{self.label} ({'higher' if self.sign > 0 else 'lower'} is better)"

    @property
    def is_normalised(self) -> bool:
        """Whether the measure has a natural zero, so that an algorithm's score can be a fraction of the best."""
        return self.worst_value == 0

    @property
    def score_name(self) -> str:
        return f"normalised {self.name}" if self.is_normalised else "win rate"

    @property
    def tolerance(self) -> float:
        """The relative difference below which two values are equal.

        A measure without a natural zero may carry a large offset, which leaves fewer digits for its differences.
        """
        return 1e-9 if self.is_normalised or self.logarithmic else 1e-12


MEASURES = {
    "hv": Measure("hypervolume", "hv", +1, worst_value=0.0),
    "regret": Measure("regret", "regret", -1, logarithmic=True),
    "best": Measure("best value", "best", -1, ordinal=True),
    "maximum": Measure("best value", "best", +1, ordinal=True),
    "aocc": Measure("AOCC", "aocc", +1),
    "gap": Measure("hypervolume gap", "gap", -1, logarithmic=True),
}
# Maps each measure that is derived from a run's curve to the measure of that curve.
CURVE_MEASURES = {"aocc": "regret", "gap": "hv"}
TIME = Measure("time", "wall_s", -1, logarithmic=True, unit="s")


def make_measure(key: str, name: str = "", unit: str = "", is_score_only: bool = False) -> Measure:
    """Return `MEASURES[key]` with a problem's `name` and `unit`. A score without points has no penalties."""
    measure = MEASURES[key]
    if is_score_only:
        measure = measure._replace(name="score", ordinal=False)
    return measure._replace(name=name or measure.name, unit=unit)


def get_measure_attribute(frame: pd.DataFrame, attribute: str) -> pd.Series:
    """Return `attribute` of the measure of each row of `frame`."""
    import pandas as pd

    values = pd.Series({key: getattr(measure, attribute) for key, measure in MEASURES.items()})
    return pd.Series(values.to_numpy()[values.index.get_indexer(pd.Index(frame["measure"]))], index=frame.index)
