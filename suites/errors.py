"""Exceptions that attribute a missing value to the suite, to one evaluation or to the candidate."""


class SuiteError(ValueError):
    """An invalid user-supplied suite, problem or task. This error aborts the command."""


class EvaluationFailed(Exception):
    """A failed evaluation of one point, with the reason as its message. It consumes budget, and the run continues."""


class InvalidReturnValueError(Exception):
    """A candidate's return value that the task's scorer cannot use. The message states the expected value."""
