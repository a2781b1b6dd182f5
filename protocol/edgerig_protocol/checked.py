"""A cattrs converter that coerces nothing and enforces the ranges in `Annotated` types."""

from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

from annotated_types import Interval, Len, MaxLen
from cattrs import Converter

Hook = Callable[[Any, Any], Any]


def checked_converter() -> Converter:
    converter = Converter(omit_if_default=True, detailed_validation=False)
    converter.register_structure_hook(int, _only(int))
    converter.register_structure_hook(bool, _only(bool))
    converter.register_structure_hook(str, _text)
    converter.register_structure_hook(bytes, _only(bytes))
    converter.register_structure_hook(float, _number)
    converter.register_structure_hook_factory(_is_annotated, lambda kind: _bounded(kind, converter))
    return converter


def _is_annotated(kind: Any) -> bool:
    origin: object = get_origin(kind)
    return origin is Annotated


def _only(kind: type) -> Hook:
    def structure(value: Any, _: Any) -> Any:
        if type(value) is not kind:
            raise TypeError(f"expected {kind.__name__}, got {type(value).__name__}")
        return value

    return structure


def _text(value: Any, _: Any) -> str:
    if type(value) is not str or not value.isprintable():
        raise TypeError("expected printable text")
    return value


def _number(value: Any, _: Any) -> float:
    if type(value) not in (int, float):
        raise TypeError(f"expected a number, got {type(value).__name__}")
    return float(value)


def _bounded(annotated: Any, converter: Converter) -> Hook:
    kind, bound = get_args(annotated)
    inner = converter.get_structure_hook(kind)
    allows = _test(bound)
    is_list = get_origin(kind) is tuple

    def structure(value: Any, _: Any) -> Any:
        if is_list and not isinstance(value, list | tuple):
            raise TypeError(f"expected a list, got {type(value).__name__}")
        value = inner(value, kind)
        if not allows(value):
            raise ValueError(f"{value!r:.40} is out of range")
        return value

    if not isinstance(bound, Interval):
        return structure
    (low, high), allowed_ends = _ends(bound), (bound.ge, bound.le)

    def number(value: Any, _: Any) -> Any:
        """A report holds dozens of these, and nearly all are plainly right."""
        if type(value) is kind and (low < value < high or value in allowed_ends):
            return value
        return structure(value, _)

    return number


def _ends(bound: Interval) -> tuple[Any, Any]:
    return bound.ge if bound.gt is None else bound.gt, bound.le if bound.lt is None else bound.lt


def _test(bound: Any) -> Callable[[Any], bool]:
    """NaN fails every comparison, so it is outside every interval."""
    if isinstance(bound, MaxLen):
        return lambda value: len(value) <= bound.max_length
    if isinstance(bound, Len):
        return lambda value: bound.min_length <= len(value) <= (bound.max_length or len(value))
    assert isinstance(bound, Interval)
    low, high = _ends(bound)
    return lambda value: low <= value <= high and value != bound.gt and value != bound.lt
