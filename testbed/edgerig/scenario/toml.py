"""Users' TOML, with limits that keep parsing quick."""

import re
import tomllib
from typing import Any

MAX_KEY_PARTS = 16  # tomllib's time grows with the square of a dotted key's parts
MAX_WORD = 200  # characters in a bare key or a number

# Closing quotes are optional, so that text with none is passed over once.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]|\\.)*+"?'''
    r"""|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+""",
    re.DOTALL,
)
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_KEY_PARTS}}}")
_LONG_WORD = re.compile(rf"(?<![\w-])[\w-]{{{MAX_WORD + 1}}}")
_BAD_ESCAPE = re.compile("Unescaped|Invalid hex value|Escaped character")


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError, with the reason, for text that is not TOML or is past a limit."""
    bare = _STRING_OR_COMMENT.sub(lambda found: "x" + "\n" * found[0].count("\n"), text)
    for pattern, reason in (
        (_DEEP_KEY, f"a key has more than {MAX_KEY_PARTS} dotted parts"),
        (_LONG_WORD, f"a key or number is longer than {MAX_WORD} characters"),
    ):
        if found := pattern.search(bare):
            line = bare.count("\n", 0, found.start()) + 1
            raise ValueError(f"{reason} (at line {line})")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        if not _BAD_ESCAPE.match(str(error)):
            raise
        raise ValueError(f"{error}; write a Windows path with /, or in single quotes") from None
