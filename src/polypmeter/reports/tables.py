"""What covers a whole output folder: polyps.csv, procedures.csv, tables.xlsx and index.html."""

from dataclasses import dataclass
from pathlib import Path

from polypmeter.errors import InputError
from polypmeter.reports.csv_files import Row, write_csv, write_workbook
from polypmeter.reports.html import write_overview
from polypmeter.reports.rows import POLYP_COLUMNS, PROCEDURE_COLUMNS, rows_of
from polypmeter.store.manifest import Entry, Manifest

TABLE_FORMAT = 1
BATCH_FILES = ("polyps.csv", "procedures.csv", "tables.xlsx", "index.html", "manifest.json", "uploads")


@dataclass(frozen=True)
class Tables:
    polyps: list[Row]
    procedures: list[Row]
    metadata_columns: list[str]


def gather(out: Path, manifest: Manifest) -> Tables:
    polyps: list[Row] = []
    procedures: list[Row] = []
    columns: dict[str, None] = {}
    for entry in manifest.inputs:
        metadata = {_free_name(column): value for column, value in entry.metadata.items()}
        columns |= dict.fromkeys(metadata)
        common: Row = {"recording": entry.name, "format": TABLE_FORMAT, **metadata}
        own_polyps, procedure = _rows(out, entry)
        polyps += [common | row for row in own_polyps]
        procedures.append(common | {"status": entry.status, "problem": entry.problem} | procedure)
    return Tables(polyps, procedures, list(columns))


def write_tables(out: Path, manifest: Manifest, workbook: bool) -> None:
    """Hold the folder's lock. The workbook is slow to write, so a running batch goes without one."""
    tables = gather(out, manifest)
    sheets = {
        "polyps": ([*POLYP_COLUMNS, *tables.metadata_columns], tables.polyps),
        "procedures": ([*PROCEDURE_COLUMNS, *tables.metadata_columns], tables.procedures),
    }
    for name, (columns, rows) in sheets.items():
        write_csv(out / f"{name}.csv", columns, rows)
    write_overview(out / "index.html", tables.polyps, tables.procedures)
    if workbook:
        write_workbook(out / "tables.xlsx", sheets)
    else:
        (out / "tables.xlsx").unlink(missing_ok=True)


def _rows(out: Path, entry: Entry) -> tuple[list[Row], Row]:
    if not entry.has_result:
        return [], {}
    try:
        rows = rows_of(out, entry.name)
    except FileNotFoundError:
        return [], {"status": "pending", "problem": "its result is gone; analyse it again"}
    except InputError as error:
        return [], {"status": "failed", "problem": f"{error.path.name}: {error.cause}"}
    return (rows.polyps, rows.procedure) if rows.job_id == entry.job_id else ([], {"status": "pending"})


def _free_name(column: str) -> str:
    return f"metadata_{column}" if column in (*POLYP_COLUMNS, *PROCEDURE_COLUMNS) else column
