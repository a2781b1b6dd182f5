"""Keeps users' text from running as a formula when a spreadsheet opens a CSV file."""

import re

# Where a spreadsheet would start a formula. One set to other separators splits cells at them.
_FORMULA = re.compile(r"""^(?=\s*[=+\-@]|['\t\r])|(?<=[;\t\r\n])(?=[ "]*[=+\-@]|')""")
_APOSTROPHE = re.compile(r"(?:^|(?<=[;\t\r\n]))'")


def as_text(cell: str) -> str:
    return _FORMULA.sub("'", cell)


def original_text(cell: str) -> str:
    """Undoes `as_text`."""
    return _APOSTROPHE.sub("", cell)
