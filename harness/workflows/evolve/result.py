"""The result of `evolve`, and its output files."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from reports.text import to_single_line

from ...candidates import Algorithm
from ...checks.assessment import Assessment
from ...results.comparison import Comparison, prepare_output_directory
from ...storage.runs import Flag
from ..search.candidate import Candidate
from ..search.journal import FORMAT, encode_candidate

OUTPUT_FILES = ("best.py", "candidates.json", "searches.csv")


@dataclass(frozen=True, repr=False)
class Finalist:
    candidate: Candidate
    algorithm: Algorithm  # as exported; `harness.run` takes it
    rescored: Assessment

    @property
    def filename(self) -> str:
        return re.sub(r"\W", "_", self.algorithm.label, flags=re.ASCII) + ".py"

    def __repr__(self) -> str:
        score, rescored = self.candidate.score, self.rescored
        outcome = (
            f"{rescored.fitness:.4f} ± {rescored.fitness_sd:.4f}"
            if rescored.is_valid
            else f"failed ({rescored.status})"
        )
        flags = f" [{', '.join(rescored.flags)}]" if rescored.flags else ""
        return (
            f"{self.filename}: {score.fitness:.4f} ± {score.fitness_sd:.4f} in the search, "
            f"{outcome} when rescored{flags}"
        )


@dataclass(frozen=True, repr=False)
class Evolution:
    search: str  # its key in the store
    candidates: list[Candidate]
    finalists: list[Finalist]  # best first, as rescored
    comparison: Comparison  # the finalists' fresh runs, and a row for each candidate in `results.searches`
    disguise_key: str | None
    capped: bool  # it ended early, at `max_tokens`

    @property
    def best(self) -> Finalist | None:
        """The best finalist that is valid when rescored. Finalists with the flag `blind` rank last."""
        valid_finalists = [finalist for finalist in self.finalists if finalist.rescored.is_valid]
        return min(valid_finalists, key=lambda finalist: Flag.BLIND in finalist.rescored.flags, default=None)

    @property
    def tokens(self) -> int:
        return sum(candidate.program.tokens for candidate in self.candidates)

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the finalists' files, every candidate's record and the report to the directory `out`.

        Return the path of the HTML report.
        """
        record = {"format": FORMAT, "search": self.search, "candidates": [*map(encode_candidate, self.candidates)]}
        files = {finalist.filename: finalist.algorithm.source for finalist in self.finalists}
        files["candidates.json"] = json.dumps(record, indent=1) + "\n"
        if self.best:
            files["best.py"] = self.best.algorithm.source
        return self.comparison.save(
            prepare_output_directory(out, OUTPUT_FILES),
            workflow="evolution",
            files={name: text.encode() for name, text in files.items()},
        )

    def __repr__(self) -> str:
        valid_count = sum(candidate.is_valid for candidate in self.candidates)
        summary = (
            f"Search {self.search}: {len(self.candidates)} candidates, {valid_count} valid, {self.tokens:,} tokens."
        )
        return "\n".join([summary, *map(repr, self.finalists)])


def export_source(candidate: Candidate, search_key: str) -> str:
    # Python obeys an encoding declared in the first two lines, so neither may contain generated text.
    return (
        f"# Candidate {candidate.number} of search {search_key}, by harness evolve.\n"
        "# Generated code: run it in a sandbox. Its defaults are the values that it was scored with.\n"
        f"# {to_single_line(candidate.program.description, 300)}".rstrip()
        + f"\n\n{candidate.score.source}"
    )
