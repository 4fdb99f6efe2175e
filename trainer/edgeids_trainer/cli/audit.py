"""`edgeids-train audit`: what a table holds, and which columns give its label away."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from edgeids.text import counted, printable
from edgeids_trainer.cli.options import add_table, table_from
from edgeids_trainer.tables.audit import audit, duplicates, is_grouped


def configure(parser: ArgumentParser) -> None:
    add_table(parser, required=True)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the data set's folder, or one file")


def run(options: Namespace) -> int:
    table = table_from(options, options.data)
    sizes = ", ".join(f"{size:,} {name}" for name, size in zip(table.classes, np.bincount(table.labels), strict=True))
    print(printable(f"{counted(len(table.labels), 'row')} of {counted(len(table.columns), 'feature')}: {sizes}"))
    print(printable(f"Left out as identifiers: {', '.join(table.leaks) or 'nothing'}"))
    print(f"Without them, {duplicates(table):.1%} of the rows are duplicates")
    left = {telltale.column: telltale for telltale in audit(table)}
    found = {telltale.column: telltale for telltale in audit(table_from(options, options.data, keep_leaks=True))} | left
    for column, telltale in found.items():
        cure = "it is left out" if column in table.leaks else "only by how it spells numbers, which is evened out"
        print(printable(f"{telltale}: {'it is still a feature' if column in left else cure}"))
    if is_grouped(table):
        print("The rows are grouped by class, so a window of neighbours tells more than its last row would")
    if not found:
        print("No column gives the label away on its own")
    return 0
