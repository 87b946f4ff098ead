"""The agents' optimisation loop: build the prompt context, request a point, evaluate it and record its criteria."""

from abc import abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..contract.archive import Archive
from ..contract.base import Algorithm, require_counts, require_within
from ..operators.designs import sobol
from .criteria import compute_criteria, parse_criteria, sample_clustered_cube
from .prompts import PromptContext
from .replies import Llm, ReplyT, create_proposal_class, request_valid_reply

_MAX_RETRIES = 4  # keeps two agents within the sandbox's limit of ten model calls per evaluation


class LlmAgent(Algorithm):
    """Base class of the agents, which call `llm(messages, schema) -> text`.

    If `llm` has a `note(**numbers)` method, that method receives each step's metrics.
    """

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        llm: Llm,
        seed: int | None = None,
        criteria: str | Sequence[str] = "exploitation,informativeness,diversity,representativeness",
        initial: int = 5,
        history: int = 40,
        recent: int = 5,
        retries: int = 2,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(initial=initial, history=history, recent=recent)
        require_counts(0, retries=retries)
        require_within(0, _MAX_RETRIES, retries=retries)
        self.llm, self.criteria = llm, parse_criteria(criteria)
        self.initial, self.history, self.recent, self.retries = initial, history, recent, retries
        self._proposal_class = create_proposal_class(self.dim)

    @abstractmethod
    def propose_point(
        self, context: PromptContext, last_weights: Mapping[str, float]
    ) -> tuple[np.ndarray, Mapping[str, float]]:
        """Return the next unit-cube point for `context`, and the criterion weights if the agent sets any."""

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(sobol(max(1, min(self.initial, self.budget // 3)), self.dim, rng))
        if archive.objectives != 1:
            raise ValueError(f"{type(self).__name__} takes one objective, but func returns {archive.objectives}")
        sample, centres = sample_clustered_cube(self.dim)
        recent_criteria: deque[dict[str, float]] = deque(maxlen=self.recent)
        weights: Mapping[str, float] = {}
        while archive.remaining:
            X, y = archive.X, archive.penalised[:, 0]
            uniform_means = _average_criteria(compute_criteria(sample, X, y, centres))
            context = PromptContext(
                X, y, archive.remaining, self.history, self.criteria, centres, list(recent_criteria), uniform_means
            )
            point, weights = self.propose_point(context, weights)
            recent_criteria.append(_average_criteria(compute_criteria(point[None], X, y, centres)))
            archive.evaluate(point)
            self._record_metrics(
                **recent_criteria[-1], **{f"weight_{name}": weight for name, weight in weights.items()}
            )

    def request_reply(self, prompt: str, reply_class: type[ReplyT]) -> ReplyT:
        return request_valid_reply(self.llm, prompt, reply_class, self.retries, lambda: self._record_metrics(retries=1))

    def request_point(self, prompt: str) -> np.ndarray:
        return np.array(self.request_reply(prompt, self._proposal_class).point, dtype=float)

    def _record_metrics(self, **metrics: float) -> None:
        if note := getattr(self.llm, "note", None):
            note(**metrics)


def _average_criteria(criteria: Mapping[str, np.ndarray]) -> dict[str, float]:
    return {name: float(values.mean()) for name, values in criteria.items()}
