"""Tables on their way out to a spreadsheet."""

import pandas as pd

BYTE_ORDER_MARK = "\ufeff"
"""Excel needs it to open a file as UTF-8."""


def csv_text(table: pd.DataFrame, *, header: bool = True) -> str:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    texts = [name for name in table.columns if table[name].dtype == "str"]
    opening = r"^(\s*[=+\-@]|[\t\r])"
    inert = table.assign(**{n: table[n].str.replace(opening, r"'\1", regex=True) for n in texts})
    # With this line end, a lone carriage return in a reply is quoted too.
    return inert.to_csv(index=False, header=header, lineterminator="\r\n")
