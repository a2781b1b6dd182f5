"""A comparison as a LaTeX table."""

from textwrap import wrap

from edgerig.experiments.comparison import Comparison

_HEADING_WIDTH = 14  # characters
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # after \\ or !, these are commands
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "µ": r"$\mu$",
    }
)


def latex_table(comparison: Comparison) -> str:
    """Methods down and metrics across: first the means, then the paired differences."""
    metrics = comparison.metrics
    by_method = list(zip(*map(comparison.texts, metrics), strict=True))
    caption = f"{comparison.title}. {comparison.legend}"
    if any(each.verdict in ("higher", "lower") for each in comparison.contrasts):
        caption += " A bold difference has an interval that leaves out 0."
    headings = [
        r"\shortstack[r]{" + r"\\".join(map(_text, wrap(metric.label, _HEADING_WIDTH))) + "}"
        for metric in metrics
    ]
    across = rf"\multicolumn{{{len(metrics) + 1}}}{{l}}"
    in_percent = any(metric.unit.shown == "%" for metric in metrics)
    points = r" (for a \%, in percentage points)" * in_percent
    lines = [
        r"% Needs \usepackage{booktabs}.",
        *(f"% {' '.join(note.split())}" for note in comparison.notes),
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_text(caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * len(metrics)}}}",
        r"\toprule",
        _row("Method", headings),
        _row("", [_text(metric.unit.shown and f"({metric.unit.shown})") for metric in metrics]),
        r"\midrule",
        *(_row(cells[0][0], [_number(cell[1]) for cell in cells]) for cells in by_method),
        r"\midrule",
        rf"{across}{{Difference from {_text(comparison.baseline)}{points}}} \\",
        *(_row(cells[0][0], [_number(*cell[2:]) for cell in cells]) for cells in by_method[1:]),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _row(label: str, cells: list[str]) -> str:
    return " & ".join([_text(label), *cells]) + r" \\"


def _text(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES).replace("--", "-{}-")


def _number(text: str, verdict: str = "") -> str:
    if text == "-":
        return "--"
    formula = "$" + text.replace("±", r"\pm") + "$"
    return rf"{{\boldmath{formula}}}" if verdict in ("higher", "lower") else formula
