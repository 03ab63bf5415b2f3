"""Label tables, as spreadsheets save them."""

import csv
from pathlib import Path

from polypmeter.errors import InputError
from polypmeter.media.files import require_file


def read_table(path: Path, *columns: str | tuple[str, ...]) -> list[dict[str, str]]:
    """The rows below the first line that names all the columns; a tuple is a choice of names. Keys are lower case."""
    require_file(path)
    choices = [{column} if isinstance(column, str) else set(column) for column in columns]
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(path, "not UTF-8 text; save it as CSV UTF-8") from None
    for delimiter in ",;\t":
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]
        for number, row in enumerate(rows, 1):
            header = [cell.casefold() for cell in row]
            if all(names & set(header) for names in choices):
                return _below(path, header, rows, number)
    wanted = ", ".join(" or ".join(sorted(names)) for names in choices)
    raise InputError(path, f"no row names the columns that are needed: {wanted}")


def _below(path: Path, header: list[str], rows: list[list[str]], start: int) -> list[dict[str, str]]:
    records = []
    for number, row in enumerate(rows[start:], start + 1):
        if any(row[len(header) :]):
            raise InputError(path, f"line {number} has more cells than the header; quote a decimal comma")
        if any(row) and [cell.casefold() for cell in row] != header:
            records.append(dict(zip(header, row + [""] * len(header), strict=False)))
    return records
