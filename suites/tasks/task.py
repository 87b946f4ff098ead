"""The protocol of every task. A task is immutable data, which can be sent to a worker and kept in a store."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from ..variables import Kind, Variable
from .components import CandidateInterface, InstanceSource, Measure
from .instance import Instance


@dataclasses.dataclass(frozen=True)
class Task(Protocol):
    # A run logs the points that the candidate chose, so it has a curve, and experiments can be replayed from its log.
    has_point_log: ClassVar[bool]
    # Each repeat draws an instance from a seed that all candidates share. Runs are then paired by instance, and
    # a secret instance is a new draw instead of a disguise.
    draws_instances: ClassVar[bool]
    default_repeats: ClassVar[int]  # in a suite file
    value_label: ClassVar[str]  # of a run's one objective value
    interface_class: ClassVar[type[CandidateInterface]]

    name: str
    interface: CandidateInterface
    source: InstanceSource
    measure: Measure

    def __hash__(self) -> int:
        """Hash the task for use as a cache key. Each frozen dataclass generates this method."""

    @property
    def column_counts(self) -> tuple[int, int, int]:
        """The numbers of variables, objectives and constraints in a row of a run's log."""

    @property
    def columns(self) -> tuple[list[str], list[str], list[str]]:
        """The names of the variables, objectives and constraints in a run's log."""

    def get_variables(self) -> tuple[Variable, ...]:
        """Return the declared variables. An unnamed box of real numbers has none."""

    def get_sizes(self) -> dict[str, int]:
        """Return, by singular noun, the counts that describe a run's size to a user or a model."""

    def get_budget(self, override: int | None = None, default: int | None = None) -> int | None:
        """Return a run's evaluation limit: `override`, else the task's, else `default`. None if no limit applies."""

    def with_budget(self, budget: int | None) -> Self:
        """Return the task with `budget` as its own evaluation limit, if one applies."""

    def validate_keys(self, keys: Collection[str]) -> None:
        """Raise SuiteError if one of `keys`, from a suite file's entry, does not apply to this task."""

    def load_instance(self, repeat: int, key: str | None, seed: int) -> Instance:
        """Build an instance whose target is not a built-in. `seed` is for the global generators of a user's code."""

    def sample_objectives(self, point_count: int) -> np.ndarray:
        """Return the finite objective values of seeded uniform points, which show its scale without any run."""

    @property
    def objectives(self) -> int:
        return self.measure.objectives

    @property
    def signs(self) -> tuple[float, ...]:
        """The factors that convert minimised objectives to the user's, and back."""
        return (
            tuple(-1.0 if is_maximised else 1.0 for is_maximised in self.measure.maximise) or (1.0,) * self.objectives
        )

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return tuple(variable.axis_kind for variable in self.get_variables() or [Variable("x")] * self.column_counts[0])

    @property
    def is_user_defined(self) -> bool:
        return ".py:" in self.source.target

    @property
    def is_noisy(self) -> bool:
        """Whether an algorithm sees noisy values, from the suite's `noise` or from the problem itself."""
        return self.source.noisy or self.source.noise > 0

    @property
    def is_public(self) -> bool:
        """Whether a candidate could know the task's instances. Drawn instances follow from public seeds."""
        return not self.is_user_defined or self.draws_instances

    def get_fields(self) -> dict[str, Any]:
        """Return the fields of the task and of its components in one dictionary, by attribute name."""
        fields = vars(self) | vars(self.interface) | vars(self.source) | vars(self.measure)
        return {name: value for name, value in fields.items() if name not in ("interface", "source", "measure")}

    def with_fields(self, **changes: Any) -> Self:
        """Return a copy with `changes` applied, each to the component that has the field."""
        fields = self.get_fields()
        if unknown_names := changes.keys() - fields.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown_names)!r}.")
        return self.from_fields(fields | changes)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        """Invert `get_fields`, also from JSON values. Fields of other task classes are ignored."""
        values = _convert_lists_to_tuples({"target": fields["name"], **fields})
        values["variables"] = tuple(
            Variable(**variable) if isinstance(variable, dict) else variable for variable in values.get("variables", ())
        )
        classes = {"interface": cls.interface_class, "source": InstanceSource, "measure": Measure}
        return _construct_dataclass(
            cls, values | {name: _construct_dataclass(component, values) for name, component in classes.items()}
        )


def _construct_dataclass(data_class: Any, values: Mapping[str, Any]) -> Any:
    names = (field.name for field in dataclasses.fields(data_class))
    return data_class(**{name: values[name] for name in names if name in values})


def _convert_lists_to_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _convert_lists_to_tuples(item) for name, item in value.items()}
    return tuple(map(_convert_lists_to_tuples, value)) if isinstance(value, list | tuple) else value
