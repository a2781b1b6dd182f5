"""What a user can choose. The command line reads this without loading Matplotlib."""

from typing import Literal, get_args

Kind = Literal["bars", "lines", "cdf", "timeline"]

KINDS: tuple[Kind, ...] = get_args(Kind)
FORMATS = (".pdf", ".svg", ".png")
COLUMN_WIDTH_IN = 3.3  # a column of ACM's layout is 3.33 inches wide, and one of IEEE's 3.5
