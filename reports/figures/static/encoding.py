"""Encoding of a chart as PDF and PNG files."""

import io
import warnings
from pathlib import Path

from fontTools import subset
from matplotlib import font_manager, get_data_path, rc_context
from matplotlib.text import Text

from reports.figures.chart import Chart
from reports.figures.static.layout import draw_chart
from reports.figures.static.settings import resolve_rc_params
from reports.text import to_single_line

# Includes every character of a tick label, whose text is not set until the figure is drawn.
_SUBSET_CHARACTERS = {*map(chr, range(32, 127)), *"−×±…₀₁₂₃₄₅₆₇₈₉"}


def write_font_subsets(directory: str) -> dict[Path, Path]:
    """Write subsets of Matplotlib's default fonts to `directory`, and return their paths by the full font's path.

    Matplotlib parses each font again for each PDF. That takes 0.33 s for the full DejaVu Sans, and 0.02 s for a subset.
    """
    # The legacy table provides the kerning, so the OpenType layout tables, which are slowest to parse, are dropped.
    options = subset.Options(drop_tables=["GSUB", "GPOS", "GDEF", "MATH", "FFTM"], legacy_kern=True)
    subset_paths = {
        path.resolve(): Path(directory, path.name)
        for path in Path(get_data_path(), "fonts", "ttf").glob("*.ttf")
        if path.stem in ("DejaVuSans", "DejaVuSans-Bold")
    }
    for full_path, subset_path in subset_paths.items():
        with subset.load_font(full_path, options, dontLoadGlyphNames=True) as font:
            (subsetter := subset.Subsetter(options)).populate(unicodes=map(ord, _SUBSET_CHARACTERS))
            subsetter.subset(font)
            font.save(subset_path)
    return subset_paths


def render_chart(chart: Chart, subset_paths: dict[Path, Path]) -> dict[str, bytes]:
    """Return the chart's files by name. `subset_paths` is the return value of `write_font_subsets`."""
    with rc_context(resolve_rc_params()), warnings.catch_warnings():
        # The file shows a placeholder for such a glyph.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = draw_chart(chart)
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis) if not axis.get_label_text()):
            axis.set_label_coords(0, 0)  # Otherwise each draw measures every tick label to position the empty label.
        for text in figure.findobj(Text):
            font = text.get_fontproperties()
            # findfont caches its argument as a key, so it receives a copy of the font that is then modified.
            subset_path = subset_paths.get(Path(font_manager.findfont(font.copy())))
            if subset_path and _SUBSET_CHARACTERS.issuperset(text.get_text()):
                font.set_file(subset_path)
        figure.savefig(
            pdf := io.BytesIO(), format="pdf", metadata={"Title": to_single_line(chart.title), "CreationDate": None}
        )
        figure.savefig(png := io.BytesIO(), format="png", pil_kwargs={"compress_level": 3})
    return {f"{chart.name}.pdf": pdf.getvalue(), f"{chart.name}.png": png.getvalue()}
