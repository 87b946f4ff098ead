"""Rendering of the report as one self-contained HTML page."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.metadata import distribution
from math import isfinite
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from reports.figures.chart import Chart
from reports.page.data import encode_data, encode_deferred_data
from reports.page.paths import PathShortener
from reports.page.provenance import describe_entry
from reports.page.selection import Selection
from reports.statistics.analysis import Analysis
from reports.tables import formatting as fmt
from reports.tables.caveats import list_caveats, list_omissions
from reports.tables.table import Table
from reports.tables.verdict import render_verdict
from reports.text import escape_text

PAGE_DIRECTORY = Path(__file__).parent
MAX_TRACEBACKS = 50
# A cell that is just a number is sorted by its text.
_NUMERAL = re.compile(r"-?[0-9.]+(e-?[0-9]+)?")
# The scripts are concatenated in this order, and each may use the definitions of earlier ones.
_SCRIPTS = (
    *("report", "theme", "selection", "tables", "pairs", "cube", "traces", "layout", "legend", "figures"),
    *("downloads", "print", "start"),
)


def render_page(analysis: Analysis, sections: Mapping[str, list[Table | Chart]], files: Mapping[str, bytes]) -> bytes:
    """Return the HTML page for `analysis` and `sections`. `files` are the downloadable table files, by name."""
    paths = PathShortener(analysis.results.provenance)
    environment = Environment(
        loader=FileSystemLoader(PAGE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=paths.shorten_value,
    )
    environment.tests |= {
        "table": lambda item: isinstance(item, Table),
        "finite": isfinite,
        "numeral": _NUMERAL.fullmatch,
    }
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "default": float}
    scripts = _read_scripts()
    selection = Selection(analysis)
    charts = [item for items in sections.values() for item in items if isinstance(item, Chart)]
    failures = analysis.failures.to_dict("records") if analysis.has_runs else []
    failures = [
        paths.shorten_value(failure) for failure in failures if any(map(failure.get, ("traceback", "output", "debug")))
    ]
    html = environment.get_template("report.html.j2").render(
        verdict=render_verdict(analysis),
        scope=_describe_scope(analysis),
        caveats=list_caveats(analysis),
        omissions=list_omissions(analysis),
        sections=sections,
        count=fmt.format_count,
        selection=selection,
        failures=failures[:MAX_TRACEBACKS],
        failure_count=len(failures),
        provenance=[(entry.get("command"), describe_entry(entry)) for entry in analysis.results.provenance],
        data=paths.shorten_value(encode_data(charts, selection)),
        extras=Markup(encode_deferred_data(analysis, charts, selection, files, paths)),
        style=Markup((PAGE_DIRECTORY / "style.css").read_text(encoding="utf-8")),
        hashes=[b64encode(sha256(script).digest()).decode() for script in scripts],
    )
    # The scripts come last, so that the verdict can be read while they load, and are not escaped.
    return b"\n".join(
        [escape_text(html).encode(), *(b"<script>%b</script>" % script for script in scripts), b"</body></html>\n"]
    )


def _read_scripts() -> list[bytes]:
    """Return Plotly.js, from its Python package, and the page's concatenated scripts."""
    library = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    page_scripts = [(PAGE_DIRECTORY / "scripts" / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS]
    return [library.read_bytes(), "\n".join(['"use strict";', *page_scripts]).encode()]


def _describe_scope(analysis: Analysis) -> list[str]:
    counts = {}
    if analysis.has_runs:
        counts = {
            "algorithm": len(analysis.algorithms),
            "problem": len(analysis.counted_problems),
            "run": len(analysis.runs),
        }
    if analysis.has_searches:
        counts |= {"search": len(analysis.searches), "candidate": len(analysis.candidates)}
    return [fmt.format_count(amount, noun) for noun, amount in counts.items()]
