"""Exception types for invalid input to this package."""


class ReportError(ValueError):
    """Failure to read or write results as requested. The message is shown to the user."""


class WrongColumnsError(ReportError):
    """A CSV file that lacks the required columns, and so is not a table of runs."""
