import datetime

import pytest
import xlsxwriter

from tsclust.errors import UserError

from inputs import NAN, opened


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows, 1):  # from B2
                    sheet.write_row(number, 1, row)
        return tmp_path / "book.xlsx"

    return save


def test_a_sheet_of_patients_with_a_title_and_cells_of_mixed_type(workbook):
    rows = [
        ["Blood counts"],
        [],
        ["Patient number", "Date", "Count"],
        [1234567890, datetime.date(2024, 3, 3), 1.234],
        ["007", datetime.date(2024, 3, 1), "4,5"],
        [],
        [1234567890, "2024-03-01", 0.1 + 0.7],
        ["007", datetime.date(2024, 3, 2), "5,25"],
    ]
    table = opened(workbook(Counts=rows))
    assert table.ids == ["007", "1234567890"]
    assert table.values.ravel().tolist() == pytest.approx([4.5, 5.25, NAN, 0.8, NAN, 1.234], nan_ok=True)


def test_an_error_cell_is_named_by_its_row_in_the_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet("Data")
        for number, row in enumerate([["id", "a", "b"], ["p", 1, 2], ["q", 3], ["r", 5, 6]], 4):
            sheet.write_row(number, 0, row)
        sheet.write_formula("C7", "=1/0", None, "#DIV/0!")
    with pytest.raises(UserError, match="sheet Data, row 7, column b: '#DIV/0!'"):
        opened(tmp_path / "book.xlsx")


def test_sheets(workbook):
    path = workbook(Notes=[["Read this first"]], Data=[["id", "a", "b"], ["p", 1, 2]])
    with pytest.raises(UserError, match=r"input\.sheet among Data"):
        opened(path)
    opened(path, sheet="data").holds({"p": [1, 2]})
    with pytest.raises(UserError, match="Did you mean Data"):
        opened(path, sheet="Dat")


def test_a_file_that_is_no_workbook(read):
    with pytest.raises(UserError, match="cannot be read as a workbook"):
        read("id,a|p,1|", name="book.xlsx")
