"""A candidate: its program, its score and its position in a search. Stored names are in `storage/schema.py`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class GeneratedProgram:
    operator: str  # start, initial, mutation or crossover
    parents: list[int] = field(default_factory=list)
    prompt: str = ""
    reply: str = ""
    tokens: int = 0
    description: str = ""
    justification: str = ""
    source: str = ""
    space: str = ""
    class_name: str | None = None  # set only if the user selected a class
    flags: list[str] = field(default_factory=list)
    model: str = ""  # as reported by the server


@dataclass(frozen=True)
class Score:
    status: str
    feedback: str
    name: str = ""  # of the algorithm's class or function
    source: str = ""  # with the tuned values as its defaults
    params: dict[str, Any] = field(default_factory=dict)
    fitness: float = 0.0
    fitness_sd: float = 0.0
    wall_s: float = 0.0
    flags: list[str] = field(default_factory=list)
    error: str = ""
    rungs: list[float] = field(default_factory=list)  # its untuned fitness at each rung of the race that it reached
    dropped_after: int | None = None  # run count at which the race dropped it; `fitness` is the mean of those runs


@dataclass(frozen=True)
class Candidate:
    number: int
    generation: int
    program: GeneratedProgram
    score: Score
    duplicate_of: int | None = None  # number of the candidate whose score is reused
    near_duplicate_of: int | None = None  # number of a similar candidate, whose score is not reused

    @property
    def is_valid(self) -> bool:
        return self.score.status == "ok"

    @property
    def name(self) -> str:
        return self.score.name or "unnamed"

    @property
    def flags(self) -> list[str]:
        originals = {"duplicate": self.duplicate_of, "near_duplicate": self.near_duplicate_of}
        duplicate_flags = [flag for flag, number in originals.items() if number is not None]
        return [*self.program.flags, *self.score.flags, *duplicate_flags]

    @property
    def feedback(self) -> str:
        notes = {
            "cut_off": "The reply reached the length limit and was cut off. Write a shorter one.",
            "duplicate": f"It only repeats candidate {self.duplicate_of}. Change what the code does.",
        }
        return "\n".join([self.score.feedback, *(notes[flag] for flag in self.flags if flag in notes)])

    def __str__(self) -> str:
        program, score = self.program, self.score
        origin = program.operator + (f" of {' and '.join(map(str, program.parents))}" if program.parents else "")
        failure = f"{score.status}: {' '.join(score.error.split()):.120}"
        outcome = f"{score.fitness:.4f} ± {score.fitness_sd:.4f}" if self.is_valid else failure
        if score.dropped_after:
            outcome = f"lost after {score.dropped_after} runs"
        return f"{self.number} {self.name:.60} ({origin}): {outcome}" + (
            f" [{', '.join(self.flags)}]" if self.flags else ""
        )
