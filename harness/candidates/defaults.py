"""Insertion of tuned values into an algorithm's source code, so that it needs no separate parameter file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import Algorithm, syntax
from .definitions import Definitions


def rewrite_defaults(algorithm: Algorithm, params: Mapping[str, Any]) -> str:
    """Return the source of `algorithm` with `params` as its constructor's defaults. Preserve comments and layout."""
    source, name = algorithm.source, algorithm.program.target
    if not params:
        return source
    definitions = Definitions(syntax.parse_source(source))
    default_nodes = definitions.locate_defaults(name)
    lines = source.encode().splitlines(keepends=True)  # the tree counts columns in UTF-8 bytes
    # Edit in reverse order, so that earlier offsets remain valid.
    for key in sorted(
        params.keys() & default_nodes, key=lambda key: (-default_nodes[key].lineno, -default_nodes[key].col_offset)
    ):
        node = default_nodes[key]
        first_line, last_line = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        edited_line = (
            lines[first_line][: node.col_offset] + repr(params[key]).encode() + lines[last_line][node.end_col_offset :]
        )
        lines[first_line : last_line + 1] = [edited_line]
    source = b"".join(lines).decode()
    if remaining_params := {key: value for key, value in params.items() if key not in default_nodes}:
        partial_assignment = (
            f"{name}.__init__ = _functools.partialmethod({name}.__init__"
            if name in definitions.classes
            else f"{name} = _functools.partial({name}"
        )
        source += (
            "\n\n# Tuned values that have no default above.\nimport functools as _functools\n\n"
            f"{partial_assignment}, **{remaining_params!r})\n"
        )
    return source
