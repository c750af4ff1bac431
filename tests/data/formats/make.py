"""Write the small sample files in this folder with other programs' writers: XlsxWriter, openpyxl and pyreadstat."""

import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyreadstat
import xlsxwriter

HERE = Path(__file__).parent
ROWS = [["y", "x", "g"], [1.5, 10, "b"], [2.25, None, "a"], [-3, 30, "café"], [4, 45, "a"]]

with xlsxwriter.Workbook(HERE / "book.xlsx") as book:
    plain, titled, typed = (book.add_worksheet(name) for name in ("Data", "Titled", "Typed"))
    titled.write("B1", "Quarterly report")
    for i, row in enumerate(ROWS):
        plain.write_row(i, 0, row)
        titled.write_row(i + 2, 1, row)
    titled.write("G6", "a remark at the side")
    typed.write_row(0, 0, ["day", "ok", "share", "ratio"])
    for i in (1, 2):
        typed.write_datetime(i, 0, datetime.date(2024, 2, 27 + i), book.add_format({"num_format": "d mmm yyyy"}))
        typed.write_boolean(i, 1, i == 1)
        typed.write_number(i, 2, i / 4, book.add_format({"num_format": '0% "days"'}))
        typed.write_formula(i, 3, f"=1/{2 - i}", None, 1 if i == 1 else "#DIV/0!")

book = openpyxl.Workbook()
for i, row in enumerate(ROWS):
    book.active.append([*row, f"=A{i + 1}*2" if i else "twice"])
book.save(HERE / "uncalculated.xlsx")

frame = pd.DataFrame(ROWS[1:], columns=ROWS[0])
pyreadstat.write_xport(frame, HERE / "plain.xpt")
pyreadstat.write_por(frame.replace("café", "c"), HERE / "plain.por")
frame = frame.assign(grade=[2, 1, 3, 1], age=[30, 99, 41, 52])
labels = {"grade": {1: "low", 2: "mid", 3: "high"}, "age": {99: "refused"}}
pyreadstat.write_dta(frame, HERE / "labelled.dta", variable_value_labels=labels)
for name, compress in (("labelled.sav", False), ("labelled.zsav", True)):
    pyreadstat.write_sav(
        frame, HERE / name, compress=compress, variable_value_labels=labels, missing_ranges={"age": [99]}
    )

old = pd.DataFrame({"x": pd.array([1.5, -99.9, 3], "float32"), "s": ["a", "NA", "."], "g": [1, 2, 9]})
old.to_stata(HERE / "old.dta", write_index=False, version=114, value_labels={"g": {1: "yes", 2: "no", 9: "Refused"}})
