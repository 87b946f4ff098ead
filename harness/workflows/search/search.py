"""The `ask` and `tell` interface. Writing and evaluation overlap, but decisions are made in order of candidate number.

    with closing(Search(session, options, journal)) as search:
        while not search.is_finished:
            while request := search.ask():
                search.tell(request.number, write_program(request.parents))
            search.wait_for_progress()

The journal is the only persistent state, so a process can also open the search, add one candidate and exit.
"""

from __future__ import annotations

import queue
from bisect import bisect_right
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ...config.searches import EvolveOptions
from ...engine.session import Session
from .candidate import Candidate, GeneratedProgram, Score
from .duplicates import NEAR_DUPLICATE_RATIO, Match, ProgramIndex, canonicalise_source
from .evaluation import CandidateEvaluator
from .journal import Journal
from .population import Population


@dataclass(frozen=True)
class CandidateRequest:
    number: int
    parents: list[Candidate]  # best first; empty in the first generation


@dataclass
class _PendingCandidate:
    number: int
    program: Future[GeneratedProgram] = field(default_factory=Future)
    canonical_text: str | None = None  # None until the program has been received
    initial_runs: Future[Any] | None = None
    score: Future[Score] | None = None  # stays None for a duplicate
    match: Match | None = None


class Search:
    """A search that resumes after the candidates in `journal`.

    Not thread-safe: other threads supply programs through futures.
    """

    def __init__(self, session: Session, options: EvolveOptions, journal: Journal) -> None:
        self._options, self.journal = options, journal
        self.disguise_key = session.plan.get_disguise_key("evolve", journal.search_key)
        self._generations = options.strategy.split_generations(options.candidates, len(journal.start_programs))
        self._population = Population(options.strategy, self._generations, options.crossover, options.seed)
        self.candidates, self.planned_count = self._population.members, self._generations[-1].stop
        self._evaluator = CandidateEvaluator(session, options, self.disguise_key)
        self._completed_futures: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        self._program_index = ProgramIndex(min(NEAR_DUPLICATE_RATIO, options.reuse_above or NEAR_DUPLICATE_RATIO))
        self._received_texts: set[str] = set()
        # Consecutive numbers: the scheduled candidates follow the recorded ones, and the requested ones follow those.
        self._scheduled, self._requested = deque[_PendingCandidate](), deque[_PendingCandidate]()
        self._awaiting_tell: dict[int, _PendingCandidate] = {}
        self._spent_tokens = self._max_program_tokens = 0  # over the recorded and the scheduled candidates
        self.stored_count = self._restore_candidates()

    @property
    def is_finished(self) -> bool:
        """Whether `planned_count` candidates are recorded, or the recorded candidates have reached `max_tokens`."""
        return len(self.candidates) == self.planned_count or not (self._scheduled or self._has_token_budget())

    def ask(self) -> CandidateRequest | None:
        """Return the request for the next candidate, or None if none is available until `wait_for_progress` returns."""
        for number in range(len(self.candidates) + len(self._scheduled) + len(self._requested), self.planned_count):
            parents = self._population.get_parents(number)
            if parents is None or not self._has_token_budget(len(self._requested)):
                break
            self._awaiting_tell[number] = _PendingCandidate(number)
            self._requested.append(self._awaiting_tell[number])
            if number >= len(self.journal.start_programs):
                return CandidateRequest(number, parents)
            self.tell(number, self.journal.start_programs[number])
        return None

    def tell(self, number: int, program: GeneratedProgram | Future[GeneratedProgram]) -> None:
        """Supply `program` for a `number` from `ask`, in any order. `wait_for_progress` evaluates and stores it."""
        if (pending := self._awaiting_tell.pop(number, None)) is None:
            raise ValueError(f"Candidate {number} was not requested by ask(), or already has a program.")
        if isinstance(program, Future):
            pending.program = program
        else:
            pending.program.set_result(program)
        pending.program.add_done_callback(self._completed_futures.put)

    def wait_for_progress(self) -> list[Candidate]:
        """Block until a program or a score is complete, and return the candidates that this records, if any.

        Re-raises the exception of any program's or score's future. If another process stored a candidate with the same
        number first, that candidate is returned: compare its `program` with the one passed to `tell`.
        """
        if not self._scheduled and (not self._requested or self._requested[0].number in self._awaiting_tell):
            raise ValueError(
                f"wait_for_progress() would deadlock: tell() has no program for candidate {len(self.candidates)}."
            )
        if not (future := self._completed_futures.get()).cancelled():
            future.result()
        for pending in self._requested:
            if pending.canonical_text is None and pending.program.done():
                self._start_initial_runs(pending)
        while self._requested and self._requested[0].canonical_text is not None:
            self._schedule_evaluation(self._requested.popleft())
            if not self._has_token_budget():
                self._requested.clear()
        recorded_count = len(self.candidates)
        while self._scheduled and (self._scheduled[0].score is None or self._scheduled[0].score.done()):
            self._record_candidate(self._scheduled.popleft())
        return self.candidates[recorded_count:]

    def close(self) -> None:
        """Cancel queued evaluations. If finished, wait for running duplicates, which would distort later timings."""
        self._evaluator.close(wait=self.is_finished)

    def _has_token_budget(self, outstanding_count: int = 0) -> bool:
        """Return True if `max_tokens` allows a request after `outstanding_count` whose token counts are unknown.

        Each outstanding request is assumed to cost twice the maximum so far, so that a reply after the last is rarely
        paid for.
        """
        max_tokens, reserved_tokens = self._options.max_tokens, 2 * self._max_program_tokens * outstanding_count
        has_estimate = reserved_tokens > 0 or not outstanding_count
        return max_tokens is None or (has_estimate and self._spent_tokens + reserved_tokens < max_tokens)

    def _charge_tokens(self, program: GeneratedProgram) -> None:
        self._spent_tokens += program.tokens
        self._max_program_tokens = max(self._max_program_tokens, program.tokens)

    def _restore_candidates(self) -> int:
        """Add the journal's candidates, up to `planned_count` and `max_tokens`. Return the journal's length."""
        stored_candidates = self.journal.read_candidates()
        for candidate in stored_candidates[: self.planned_count]:
            if not self._has_token_budget():
                break
            self._charge_tokens(candidate.program)
            self._population.add_candidate(candidate)
            if candidate.duplicate_of is None:
                self._evaluator.race.record_rungs(candidate.generation, candidate.score.rungs)
                if len(stored_candidates) < self.planned_count and candidate.program.source:
                    self._program_index.add_program(candidate.number, _canonicalise_program(candidate.program))
        return len(stored_candidates)

    def _start_initial_runs(self, pending: _PendingCandidate) -> None:
        """Start the initial runs of `pending`, although an earlier outstanding program may be identical."""
        pending.canonical_text = text = _canonicalise_program(pending.program.result())
        is_reusable = self._options.reuse_above and self._program_index.find_match(text)
        if text not in self._received_texts and not is_reusable:
            pending.initial_runs = self._evaluator.submit_initial_runs(pending.number, pending.program.result())
        self._received_texts.add(text)

    def _schedule_evaluation(self, pending: _PendingCandidate) -> None:
        program, text = pending.program.result(), pending.canonical_text
        self._charge_tokens(program)
        self._scheduled.append(pending)
        pending.match = match = self._program_index.find_match(text) if text else None
        if match and match.ratio >= (self._options.reuse_above or 1.0):
            if pending.initial_runs:
                pending.initial_runs.cancel()
            return
        if text:
            self._program_index.add_program(pending.number, text)
        initial_runs = pending.initial_runs or self._evaluator.submit_initial_runs(pending.number, program)
        generation = bisect_right(self._generations, pending.number, key=lambda numbers: numbers.stop)
        pending.score = self._evaluator.submit_scoring(pending.number, generation, program, initial_runs)
        pending.score.add_done_callback(self._completed_futures.put)

    def _record_candidate(self, pending: _PendingCandidate) -> None:
        matched_number = pending.match.number if pending.match else None
        candidate = Candidate(
            number=pending.number,
            generation=self._population.generation,
            program=pending.program.result(),
            score=pending.score.result() if pending.score else self.candidates[matched_number or 0].score,
            duplicate_of=None if pending.score else matched_number,
            near_duplicate_of=matched_number if pending.score else None,
        )
        self._population.add_candidate(self.journal.append_candidate(candidate))


def _canonicalise_program(program: GeneratedProgram) -> str:
    # Two classes in one file are different algorithms.
    return canonicalise_source(program.source) + (f"\n# {program.class_name}" if program.class_name else "")
