"""Escaping of untrusted text for terminals, Markdown, LaTeX and spreadsheets."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

# Controls other than tab and newline, line separators, bidirectional marks, and lone surrogates.
_UNSAFE_CHARACTER = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*\t")
_DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # Names that Windows reserves.
# fmt: off
_LATEX_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}",
    "±": r"$\pm$", "×": r"$\times$", "−": "$-$", "≈": r"$\approx$", "≤": r"$\le$", "²": "$^2$", "–": "--",
    "…": r"\ldots{}", "†": r"\dag{}", "‡": r"\ddag{}", "ß": r"\ss{}",
    "-": "-{}", "ø": r"\o{}", "Ø": r"\O{}",
    "α": r"$\alpha$", "β": r"$\beta$", "λ": r"$\lambda$", "μ": r"$\mu$", "σ": r"$\sigma$", "χ": r"$\chi$",
}
_LATEX_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0308": '"', "\u030a": "r", "\u030c": "v",
    "\u0327": "c",
}
# fmt: on


def escape_text(text: object) -> str:
    """Escape the control characters in `text`, as `\\x1b` or `\\u202e`, except newlines and tabs.

    Rich markup is not escaped: print the result as a `rich.text.Text`, or with `markup=False`.
    """
    return _UNSAFE_CHARACTER.sub(
        lambda match: match[0].encode("unicode_escape").decode(), str(text).replace("\r\n", "\n")
    )


def to_single_line(text: object, limit: int | None = None) -> str:
    """Return `text` escaped and on one line, truncated in the middle to `limit` (names often differ at the end)."""
    line = " ".join(escape_text(text).split())
    if limit is None or len(line) <= limit:
        return line
    tail_length = (limit - 1) // 2
    return f"{line[: limit - 1 - tail_length]}…{line[len(line) - tail_length :]}"


def escape_markdown(text: object) -> str:
    """Return `text` as one line of Markdown that renders literally, also in a table cell."""
    line = re.sub(r"[\\`*_\[\]|~$#@]|(?<=\w):(?=//)|(?<=\bwww)\.", r"\\\g<0>", to_single_line(text))
    return line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_latex(text: object) -> str:
    """Return `text` as one line of ASCII for pdfLaTeX. Characters that its fonts lack appear as U+XXXX."""
    return re.sub(r"[^A-Za-z0-9 .,-]|-(?=-)", lambda match: _escape_latex_character(match[0]), to_single_line(text))


def _escape_latex_character(character: str) -> str:
    if character in _LATEX_ESCAPES or character.isascii():
        return _LATEX_ESCAPES.get(character, character)
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[accents[0]]}{{{letter}}}"
    return f"U+{ord(character):04X}"


def escape_csv(text: object) -> str:
    """Escape `text`, and prefix an apostrophe if a spreadsheet would parse it as a formula. The CSV writer quotes."""
    cell = escape_text(text)
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_csv(cell: str) -> str:
    """Remove the apostrophe that `escape_csv` added to `cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def assign_file_stems(names: Iterable[str]) -> dict[str, str]:
    """Return a file stem for each of `names`. The stems are portable, and unique on case-insensitive file systems."""
    stems: dict[str, str] = {}
    used_stems: set[str] = set()
    for name in names:
        base = re.sub(r"[^\w.-]+", "_", name).encode()[:80].decode(errors="ignore").strip("._-") or "unnamed"
        stem = base = f"_{base}" if _DEVICE_NAME.match(base) else base
        number = 1
        while stem.casefold() in used_stems:
            number += 1
            stem = f"{base}_{number}"
        stems[name] = stem
        used_stems.add(stem.casefold())
    return stems
