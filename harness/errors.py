"""Exceptions that stop a command without a verdict. A candidate's failure is a result, not an exception."""

from importlib.util import find_spec

_EXTRAS = {"torch": ("bofire", "botorch"), "parquet": ("pyarrow",), "optuna": ("optuna", "torch")}


class UsageError(ValueError):
    """Invalid usage or input: exit code 2."""


class RejectedRequestError(UsageError):
    """A model server rejected one request because of its content. Other requests may succeed."""


class HarnessFault(RuntimeError):
    """An internal or system error, not caused by the input: exit code 3."""


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _EXTRAS[extra])


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise UsageError(f"{purpose} needs the {extra} extra. Install it with: {format_install_command(extra)}")


def format_install_command(extra: str) -> str:
    """Return the pip command that adds `extra` to this installation, which is not on any package index."""
    import shlex
    import sys
    from importlib.metadata import requires

    marker = f'extra == "{extra}"'
    requirements = [line.partition(";")[0].strip() for line in requires("harness") or () if line.endswith(marker)]
    return shlex.join([sys.executable, "-m", "pip", "install", *requirements])
