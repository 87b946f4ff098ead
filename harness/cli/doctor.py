from __future__ import annotations

from typing import Any

import click

_SUCCESS_PREFIX = "works"


@click.command()
@click.option(
    "--sandbox", "only", type=click.Choice(["native", "docker"]), help="Try this one, even if that takes minutes."
)
def doctor(only: str | None) -> int:
    """Execute a test run in each sandbox backend, and report the cause of any failure."""
    import platform
    from importlib.metadata import version

    import sandbox

    from .. import __version__
    from ..engine import machine
    from ..errors import format_install_command, has_extra
    from ..storage.location import locate_store

    _print_row("harness", f"{__version__} on Python {platform.python_version()} with NumPy {version('numpy')}")
    _print_row("machine", f"{machine.get_description()}; {machine.count_usable_cores()} usable")
    # `auto` selects the first backend that passes its self-test, even if a run then fails.
    selected_backend = None
    statuses = {}
    for backend in [only] if only else sandbox.BACKENDS:
        if reason := sandbox.probe_backend(backend):
            statuses[backend] = f"does not work: {reason}"
        elif selected_backend and not sandbox.is_prepared(backend):
            statuses[backend] = (
                f"not tried: its image is not built. `harness doctor --sandbox {backend}` builds and tries it"
            )
        else:
            selected_backend, statuses[backend] = selected_backend or backend, _test_backend(backend)
        _print_row(backend, statuses[backend])
    if not only:
        _print_row(
            "auto",
            f"chooses {selected_backend}" if selected_backend else "has no sandbox to choose, so nothing can be run",
        )
    _print_row("store", str(locate_store()))
    for extra in ("torch", "optuna", "parquet"):
        _print_row(
            f"{extra} extra", "installed" if has_extra(extra) else f"not installed: {format_install_command(extra)}"
        )
    return 0 if selected_backend and statuses[selected_backend].startswith(_SUCCESS_PREFIX) else 3


def _test_backend(backend: str) -> str:
    """Run random search end to end in the sandbox `backend`, with a temporary store, and return a status message."""
    import tempfile

    import sandbox

    from .. import run
    from ..errors import HarnessFault

    run_options: dict[str, Any] = {"problems": "zdt1", "budget": 5, "repeats": 1, "jobs": 1, "baselines": "none"}
    try:
        sandbox.prepare_backend(backend, lambda line: click.echo(line, err=True))
        with tempfile.TemporaryDirectory() as directory:
            (run_row,) = run(
                "random", **run_options, sandbox=backend, store=f"{directory}/store.sqlite"
            ).runs.itertuples()
        if run_row.status != sandbox.Status.OK:
            return f"does not work: random search failed in it. {run_row.error}"
        return f"{_SUCCESS_PREFIX} ({sandbox.describe_backend(backend)})"
    except (HarnessFault, sandbox.SandboxFault) as error:
        return f"does not work: {error}"


def _print_row(name: str, value: str) -> None:
    from reports import escape_text

    click.echo(f"{name:<14} {escape_text(value)}")
