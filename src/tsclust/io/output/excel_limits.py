"""Refuses a table that a sheet of Excel cannot hold."""

from pathlib import Path

from tsclust.errors import Key, Remedy, UserError

KEY = "output.table"
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_TEXT = 2**20 - 1, 2**14, 2**15 - 1  # below the header; characters a cell
EXCEL_WHOLE = 10**15  # Excel rounds whole numbers from here on.


def check_fits_excel(target: Path, rows: int, columns: int) -> None:
    """Refuse a table of this size, if its name is that of a workbook."""
    if target.suffix.lower() == ".xlsx" and (rows > EXCEL_ROWS or columns > EXCEL_COLUMNS):
        size = f"{rows:,} rows" if rows > EXCEL_ROWS else f"about {columns:,} columns"
        raise beyond_excel(
            target, f"{size}, and a sheet holds {EXCEL_ROWS:,} rows of {EXCEL_COLUMNS:,} columns"
        )


def beyond_excel(target: Path, problem: str) -> UserError:
    """Return the error that offers the other formats."""
    remedies = [Remedy({KEY: str(target.with_suffix(suffix))}) for suffix in (".csv", ".parquet")]
    return UserError(Key(KEY), f": the table has {problem}. Set ", remedies[0], " or ", remedies[1], ".")
