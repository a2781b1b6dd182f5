"""Users' text in a chart."""

from html import escape


def text(value: object) -> str:
    """Plotly reads some HTML in labels, links included."""
    return escape(str(value), quote=False)
