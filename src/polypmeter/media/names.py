"""Finds the recording that a table's cell means."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from polypmeter.errors import InputError
from polypmeter.media.files import VIDEO_SUFFIXES


class Names:
    """A cell may give a recording's name, with or without its folder and suffix, or the number that ends it:
    `7` and `Video7` mean `videos/Video07.mp4`. The closest kind of match wins."""

    def __init__(self, names: Iterable[str], table: Path) -> None:
        self._table = table
        self._by_form: dict[tuple[int, str], list[str]] = {}
        for name in names:
            forms = _forms(name)
            number = re.search(r"\d+$", forms[-1])
            for form in enumerate([*forms, number[0]] if number else forms):
                self._by_form.setdefault(form, []).append(name)

    def find(self, cell: str) -> str | None:
        forms = _forms(cell.removeprefix("'"))  # Our own tables guard a name such as "=1" with an apostrophe.
        has_folder = "/" in forms[0]
        for form in enumerate(forms[:2] if has_folder else [*forms, forms[-1]]):
            if len(found := self._by_form.get(form, [])) > 1:
                raise InputError(self._table, f"{cell} could mean {found[0]} or {found[1]}; write it in full")
            if found:
                return found[0]
        return None


def _forms(name: str) -> list[str]:
    """In full; without its suffix; without its folder too; and without leading zeros too."""
    path = PurePosixPath(name.replace("\\", "/").casefold())
    bare = path.with_suffix("") if path.suffix in VIDEO_SUFFIXES else path
    return [str(path), str(bare), bare.name, re.sub(r"(?<!\d)0+(?=\d)", "", bare.name)]
