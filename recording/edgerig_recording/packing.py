"""Packs many rows into one compressed block, and unpacks them again.

Like values compress best side by side, so rows are turned into columns first, and so are the
tuples and dictionaries inside them. A block is one column of rows, as MessagePack, compressed with
zlib. A column is a list that starts with its form:

    ["values", values]                  numbers, text, bytes and nulls
    ["tuples", column, column, ...]     sequences of one length, by place
    ["lists", lengths, column]          sequences of several lengths, end to end
    ["tables", keys, column of tuples]  dictionaries with the same keys
    ["mixed", choices, column, ...]     for each value, the column that holds it
"""

import zlib
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice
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
    """Every sequence comes back as a plain tuple."""
    try:
        return _values(msgspec.msgpack.decode(zlib.decompress(block)))
    except (zlib.error, ValueError, TypeError, LookupError, RecursionError) as error:
        raise DamagedBlockError(f"a packed block is not valid: {error}") from None


def _column(values: Sequence[Any]) -> list[Any]:
    types = set(map(type, values))
    if types <= _PLAIN or not any(issubclass(each, tuple | list | dict) for each in types):
        return ["values", values]
    if types == {dict}:
        keys = list(map(tuple, values))
        if len(set(keys)) > 1:
            return _mixed(values, keys)
        return ["tables", keys[0], _column(list(map(tuple, map(dict.values, values))))]
    if len(types) > 1:
        return _mixed(values, list(map(type, values)))
    lengths = list(map(len, values))
    if min(lengths) == max(lengths) > 0:
        return ["tuples", *map(_column, zip(*values, strict=True))]
    return ["lists", lengths, _column(list(chain.from_iterable(values)))]


def _mixed(values: Sequence[Any], shapes: Sequence[object]) -> list[Any]:
    alike = defaultdict(list)
    for shape, value in zip(shapes, values, strict=True):
        alike[shape].append(value)
    numbers = {shape: number for number, shape in enumerate(alike)}
    return ["mixed", [numbers[shape] for shape in shapes], *map(_column, alike.values())]


def _values(column: list[Any]) -> list[Any]:
    match column:
        case ["values", list(values)]:
            return values
        case ["tuples", *columns]:
            return list(zip(*map(_values, columns), strict=True))
        case ["lists", lengths, items]:
            rest = iter(_values(items))
            return [tuple(islice(rest, length)) for length in lengths]
        case ["tables", keys, rows]:
            return [dict(zip(keys, row, strict=True)) for row in _values(rows)]
        case ["mixed", choices, *columns]:
            reversed_columns = [_values(each)[::-1] for each in columns]
            return [reversed_columns[choice].pop() for choice in choices]
    raise ValueError("a column has an unknown form")
