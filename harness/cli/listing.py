from __future__ import annotations

import click


@click.command("list")
def list_builtins() -> None:
    """Show the suites, their problems and the built-in algorithms."""
    from rich.console import Console
    from rich.markup import escape
    from rich.table import Table

    from baselines.contract import registry
    from suites import SUITES

    from ..errors import format_install_command, has_extra

    console = Console(highlight=False)
    suites = Table("Suite", "Budget", "Repeats", "Problems (variables × objectives)", box=None, padding=(0, 1, 1, 1))
    for suite in SUITES.values():
        shapes = [
            f"{problem.name}\N{NO-BREAK SPACE}({sizes['variable']}×{sizes['objective']})"
            if (sizes := problem.get_sizes())
            else problem.name
            for problem in suite.problems
        ]
        displayed_shapes = shapes if len(shapes) <= 15 else [*shapes[:3], "...", shapes[-1]]
        limits = sorted(filter(None, (problem.get_budget(default=suite.budget) for problem in suite.problems)))
        budget = "–".join(map(str, dict.fromkeys(limits[:1] + limits[-1:])))
        suites.add_row(suite.name, budget, str(suite.repeats), f"{suite.summary}:\n{', '.join(displayed_shapes)}")
    console.print(suites)

    algorithms = Table("Algorithm", "What it is", "Notes", box=None)
    algorithms.columns[0].no_wrap = True
    defaults = {
        name
        for suite in SUITES.values()
        for name in registry.get_default_baselines(
            suite.problems[0].objectives, suite.budgets[-1], suite.interface.function_names
        )
    }
    for builtin in registry.BUILTINS.values():
        notes = {
            "default": builtin.name in defaults,
            f"defines {builtin.function_name}": builtin.function_name,
            "one objective": builtin.single_objective_only,
            "may take hours": builtin.slow,
            "needs --model": builtin.needs_model,
            f"needs the {builtin.extra} extra": builtin.extra and not has_extra(builtin.extra),
        }
        algorithms.add_row(builtin.name, escape(builtin.summary), ", ".join(note for note in notes if notes[note]))
    console.print(algorithms)
    for extra in dict.fromkeys(builtin.extra for builtin in registry.BUILTINS.values()):
        if extra and not has_extra(extra):
            click.echo(f"\nAdd the {extra} extra with: {format_install_command(extra)}")
