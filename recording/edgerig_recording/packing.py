"""Packs many rows into one compressed block, and unpacks them again.

Like values compress best side by side, so rows are turned into columns first, and so are the
tuples and dataclasses inside them. A block is one column of rows, as MessagePack, compressed with
zlib. A column is a list that starts with its form:

    ["values", values]                  numbers, text, bytes and nulls
    ["tuples", column, column, ...]     sequences of one length, by place
    ["lists", lengths, column]          sequences of several lengths, end to end
    ["records", names, defaults, column of tuples]
                                        dataclasses of one type, with their fields' defaults
    ["mixed", choices, column, ...]     for each value, the column that holds it
"""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import MISSING, fields, is_dataclass
from itertools import chain, islice
from operator import attrgetter
from typing import Any

import msgspec

_QUICKEST = 1  # higher levels take several times as long, and save a tenth
_PLAIN = {int, float, bool, str, bytes, type(None)}
_encode = msgspec.msgpack.Encoder(enc_hook=lambda number: number.item()).encode  # NumPy's too


class DamagedBlockError(Exception):
    pass


def pack(rows: Sequence[tuple[Any, ...]]) -> bytes:
    return zlib.compress(_encode(_column(rows)), _QUICKEST)


def unpack(block: bytes) -> list[tuple[Any, ...]]:
    """A sequence comes back as a tuple, and a dataclass as a dictionary without its defaults."""
    try:
        return _values(msgspec.msgpack.decode(zlib.decompress(block)))
    except (zlib.error, ValueError, TypeError, LookupError, RecursionError) as error:
        raise DamagedBlockError(f"a packed block is not valid: {error}") from None


def _column(values: Sequence[Any]) -> list[Any]:
    types = set(map(type, values))
    if not any(issubclass(each, tuple) or is_dataclass(each) for each in types - _PLAIN):
        return ["values", values]
    if len(types) > 1:
        return _mixed(values)
    if is_dataclass(kind := types.pop()):
        names = [field.name for field in fields(kind)]
        defaults = {it.name: it.default for it in fields(kind) if it.default is not MISSING}
        columns = (_column(list(map(attrgetter(name), values))) for name in names)
        return ["records", names, defaults, ["tuples", *columns]]
    lengths = list(map(len, values))
    if min(lengths) == max(lengths) > 0:
        return ["tuples", *map(_column, zip(*values, strict=True))]
    return ["lists", lengths, _column(list(chain.from_iterable(values)))]


def _mixed(values: Sequence[Any]) -> list[Any]:
    alike = defaultdict(list)
    for value in values:
        alike[type(value)].append(value)
    numbers = {kind: number for number, kind in enumerate(alike)}
    return ["mixed", list(map(numbers.get, map(type, values))), *map(_column, alike.values())]


def _values(column: list[Any]) -> list[Any]:
    match column:
        case ["values", list(values)]:
            return values
        case ["tuples", *columns]:
            return list(zip(*map(_values, columns), strict=True))
        case ["lists", lengths, items]:
            rest = iter(_values(items))
            return [tuple(islice(rest, length)) for length in lengths]
        case ["records", names, dict(defaults), rows]:
            usual = [defaults.get(name, MISSING) for name in names]
            usual = [tuple(each) if type(each) is list else each for each in usual]
            return [
                {name: it for name, it, same in zip(names, row, usual, strict=True) if it != same}
                for row in _values(rows)
            ]
        case ["mixed", choices, *columns]:
            reversed_columns = [_values(each)[::-1] for each in columns]
            return [reversed_columns[choice].pop() for choice in choices]
    raise ValueError("a column has an unknown form")
