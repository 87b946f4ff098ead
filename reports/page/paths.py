"""Removal of absolute paths from the page's text, since users share that file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from markupsafe import Markup

# A slash after one of these continues a relative path, a URL, a quotient or an HTML tag.
_START = r"(?<![\w.…~/<)\]*-])"
_ROOT = r"(?:file://|~)?/"
# Within quotes, the name of a directory may contain spaces.
_QUOTED_DIRECTORY = re.compile(rf"""(?<=['"]){_ROOT}(?:[^\s/'",][^\n/'",]*/)+(?=[^\n/'"]*['",])""")
_DIRECTORY = re.compile(rf"""{_START}(?:{_ROOT}(?:[^\s/'",:;<>|]+/)+|~/)""")
# The forms in which `redact_home_in_command` writes a path for a shell, with any opening quote.
_SHELL_HOME = re.compile(r"""~/(')|"\$HOME"('?)/""")


class PathShortener:
    """Path rewriter: a path in a command's working directory becomes relative, and any other becomes its basename."""

    def __init__(self, provenance: Iterable[Mapping[str, Any]]) -> None:
        directories = {str(entry.get("folder") or "").rstrip("/") for entry in provenance} - {""}
        alternatives = "|".join(map(re.escape, sorted(directories, key=len, reverse=True))) or "(?!)"
        self._prefix = re.compile(rf"{_START}(?:{alternatives})/(?=[^\s/])")
        self._directory = re.compile(rf"{_START}(?=~?/)(?:{alternatives})(?![\w-]|\.\w)")

    def shorten_text(self, text: str) -> str:
        if "/" not in text:
            return text
        text = _SHELL_HOME.sub(r"\1\2~/", text)
        text = self._directory.sub(".", self._prefix.sub("", text))
        return _DIRECTORY.sub("…/", _QUOTED_DIRECTORY.sub("…/", text))

    def shorten_value(self, value: Any) -> Any:
        """Shorten the paths in every string of the nested `value`. `Markup` is already rendered, and is unchanged."""
        if isinstance(value, str) and not isinstance(value, Markup):
            return self.shorten_text(value)
        if isinstance(value, dict):
            return {key: self.shorten_value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.shorten_value(item) for item in value]
        return value
