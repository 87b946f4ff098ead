"""Source text for the candidates that tests run."""

import textwrap

_TEMPLATE = """import numpy as np
{top}
class Candidate:
    def __init__(self, budget, dim, bounds{parameters}):
        vars(self).update(locals())
    def __call__(self, func):
        budget, dim, (lower, upper) = self.budget, self.dim, self.bounds
        draw = lambda: np.random.uniform(lower, upper)
{body}
"""
SPEND_BUDGET = "for _ in range(budget): func(draw())"


def build_candidate_source(body=SPEND_BUDGET, top="", parameters=""):
    """Return the source of an optimiser whose `__call__` runs `body`. Without `top`, `body` starts on line 9."""
    indented = textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8)
    return _TEMPLATE.format(
        top=textwrap.dedent(top).strip("\n"), parameters=parameters and f", {parameters}", body=indented
    )
