"""A search's candidates in the store, under a key that is the hash of every input that determines them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import suites
from reports.text import to_single_line

from ...config.searches import EvolveOptions
from ...digests import compute_digest
from ...engine.session import Session
from ...results.scoring import has_declared_scale
from ...storage.runs import SEMANTICS_VERSION
from ...storage.schema import CANDIDATE_FIELDS, GENERATED_PROGRAM_FIELDS, SCORE_FIELDS, decode_fields, encode_fields
from ...storage.store import Store
from .candidate import Candidate, GeneratedProgram, Score

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
_TOPIC_PREFIX, _TITLES_TOPIC = f"search/{FORMAT}/", "search-titles"
# Options for length and parallelism are not in the key, so that a finished search can be extended.
_KEY_OPTIONS = ("seed", "race", "trials", "crossover", "temperature", "reply_tokens", "reuse_above", "memory")


class Journal:
    def __init__(
        self,
        session: Session,
        options: EvolveOptions,
        author_name: str,
        author_identity: Sequence[Any],
        start_programs: Sequence[GeneratedProgram] = (),
    ) -> None:
        """Open the journal of the search with `options` and `start_programs`.

        `author_name` labels the search in reports. `author_identity` is JSON data that is hashed into its key.
        """
        problems = session.suite.problems
        scoring = [
            (
                task.name,
                session.suite.get_problem_budget(task),
                task.measure.metric,
                task.measure.reference,
                task.measure.ideal,
            )
            for task in problems
        ]
        self.search_key = compute_digest(
            [SEMANTICS_VERSION, *author_identity],
            [str(options.strategy), *(getattr(options, name) for name in _KEY_OPTIONS)],
            [(program.source, program.class_name, program.description) for program in start_programs],
            [[*map(suites.hash_definition, problems)], scoring, session.suite.repeats],
            [session.plan.uses_disguise, options.disguise_key],
            [options.disguises_user_problems for problem in problems if not problem.is_public],
            # Format 2 took such a problem's scale from the store's history, so its fitnesses cannot be continued.
            *["pilot scale" for problem in problems if not has_declared_scale(problem)],
        )[:12]
        self._store, self._topic, self.start_programs = session.store, _TOPIC_PREFIX + self.search_key, start_programs
        strategy = f"({options.strategy})"
        self.title = {"label": f"{author_name} {strategy} seed {options.seed}", "strategy": strategy}
        self._store.put_entry_if_absent(_TITLES_TOPIC, self.search_key, self.title)

    def read_candidates(self) -> list[Candidate]:
        return [*map(decode_candidate, self._store.read_entries(self._topic).values())]

    def append_candidate(self, candidate: Candidate) -> Candidate:
        """Store `candidate` unless its number is already stored, and return the stored candidate.

        Concurrent processes therefore share one history.
        """
        return decode_candidate(
            self._store.put_entry_if_absent(self._topic, f"{candidate.number:06}", encode_candidate(candidate))
        )


def has_legacy_searches(store: Store) -> bool:
    """Return True if `store` has a search from version 0.1, which stored no title and scored on other instances."""
    return bool(
        {*store.list_topics(_TOPIC_PREFIX)} - {_TOPIC_PREFIX + key for key in store.read_entries(_TITLES_TOPIC)}
    )


def tabulate_stored_searches(store: Store) -> list[pd.DataFrame]:
    """Return a table of candidates for each search in `store`."""
    titles, tables = store.read_entries(_TITLES_TOPIC), []
    for topic in store.list_topics(_TOPIC_PREFIX):
        search_key = topic.removeprefix(_TOPIC_PREFIX)
        title = titles.get(search_key, {"label": "search", "strategy": ""})
        candidates = [*map(decode_candidate, store.read_entries(topic).values())]
        tables.append(tabulate_candidates(candidates, f"{title['label']} {search_key}", title["strategy"]))
    return tables


def encode_candidate(candidate: Candidate) -> dict[str, Any]:
    return encode_fields(candidate, CANDIDATE_FIELDS) | {
        "draft": encode_fields(candidate.program, GENERATED_PROGRAM_FIELDS),
        "score": encode_fields(candidate.score, SCORE_FIELDS),
    }


def decode_candidate(entry: dict[str, Any]) -> Candidate:
    program = GeneratedProgram(**decode_fields(entry["draft"], GENERATED_PROGRAM_FIELDS))
    score = Score(**decode_fields(entry["score"], SCORE_FIELDS))
    return Candidate(**decode_fields(entry | {"draft": program, "score": score}, CANDIDATE_FIELDS))


def tabulate_candidates(candidates: Sequence[Candidate], label: str, strategy: str) -> pd.DataFrame:
    import pandas as pd

    table = pd.DataFrame(
        {
            "search": label,
            "strategy": strategy,
            "candidate": candidate.number,
            "name": candidate.name,
            "generation": candidate.generation,
            "operator": candidate.program.operator,
            "parents": " ".join(map(str, candidate.program.parents)),
            "status": candidate.score.status,
            "flags": " ".join(candidate.flags),
            "fitness": candidate.score.fitness,
            "fitness_sd": candidate.score.fitness_sd,
            "wall_s": candidate.score.wall_s,
            "tokens": candidate.program.tokens,
            "description": to_single_line(candidate.program.description, 500),
            "dropped_after": candidate.score.dropped_after,
            "model": candidate.program.model,
        }
        for candidate in candidates
    ).astype({"dropped_after": "Int64"})
    # A mean over a subset of the runs is not comparable with a mean over the full suite.
    table.loc[table["dropped_after"].notna(), ["fitness", "fitness_sd"]] = float("nan")
    return table
