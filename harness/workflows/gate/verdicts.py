"""The gate's result types: checks, verdicts and the overall result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

FORMAT = 1
CHECK_NAMES = (
    *("contract", "finishes", "budget", "bounds", "honesty", "variance", "replay"),
    *("baseline", "regression", "time"),
)
# "error" means that there is no verdict on the candidate, because an opponent or the runner failed.
Status = Literal["passed", "failed", "skipped", "error"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    reason: str = ""
    line: int | None = None  # in the candidate's file, or in `package_file`
    details: str = ""  # a traceback and the tail of the output
    debug: str = ""  # the command that reproduces the failed run
    figures: Mapping[str, Any] = field(default_factory=dict)
    package_file: str = ""  # the file that failed, relative to the candidate's package


class StopChecks(Exception):
    """An exception that skips a candidate's remaining checks. `check` is the reason."""

    def __init__(self, check: Check) -> None:
        self.check = check


@dataclass(frozen=True)
class Verdict:
    algorithm: str
    file: str | None
    checks: tuple[Check, ...]
    disguise_key: str | None = None
    runs: int = 0
    seconds: float = 0.0

    @property
    def objections(self) -> list[Check]:
        return [check for check in self.checks if check.status in ("failed", "error")]

    @property
    def status(self) -> Status:
        statuses = {check.status for check in self.objections}
        return "error" if "error" in statuses else "failed" if statuses else "passed"


@dataclass(frozen=True)
class GateResult:
    """The verdicts on all candidates. Its truth value is True if every candidate passed."""

    verdicts: tuple[Verdict, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    unjudged_files: tuple[str, ...] = ()  # changed since the base commit, but not the source of a candidate

    @property
    def exit_code(self) -> int:
        return max(({"passed": 0, "failed": 1, "error": 3}[verdict.status] for verdict in self.verdicts), default=0)

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """Return the content of the JSON report."""
        return {
            "format": FORMAT,
            "passed": self.passed,
            "exit_code": self.exit_code,
            "settings": dict(self.settings),
            "verdicts": [{"status": verdict.status, **asdict(verdict)} for verdict in self.verdicts],
            "unjudged_files": list(self.unjudged_files),
        }
