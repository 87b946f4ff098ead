"""The rcParams under which figures are drawn and saved."""

from __future__ import annotations

from typing import Any

import matplotlib as mpl

# Publishers reject Type 3 fonts.
FONT_PARAMS: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42, "pdf.use14corefonts": False}
if "font.enable_last_resort" in mpl.rcParams:  # From Matplotlib 3.11. Embedding that font takes seconds per PDF.
    FONT_PARAMS["font.enable_last_resort"] = False
_DEFAULTS: dict[Any, Any] = {
    "font.size": 8,
    "text.hinting": "no_hinting",  # Text then has the same width at any resolution.
    "lines.linewidth": 1,
    "axes.titlesize": "medium",
    "axes.titlepad": 4,
    "axes.titley": 1,  # An automatic position costs a layout pass.
    "axes.labelpad": 3,
    "axes.edgecolor": "#777777",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.5,
    "figure.labelsize": "medium",
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "savefig.dpi": 200,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"labelsize": "small", "major.size": 2.5, "major.width": 0.6, "major.pad": 2}.items()
    },
}


def resolve_rc_params() -> dict[Any, Any]:
    """Return the overrides of the user's rcParams: defaults for those that are unset, and the mandatory values."""
    file_params = mpl.rc_params_from_file(mpl.matplotlib_fname(), use_default_template=False)
    # Labels hold users' names, which must not be parsed as mathtext or TeX.
    return {
        key: value
        for key, value in _DEFAULTS.items()
        if key not in file_params and mpl.rcParams[key] == mpl.rcParamsDefault[key]
    } | {"text.usetex": False, "text.parse_math": False, **FONT_PARAMS}
