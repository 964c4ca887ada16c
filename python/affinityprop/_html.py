"""How results show themselves in a notebook."""

from html import escape
from typing import Any

import numpy as np

_MOST_ROWS, _MOST_CHARACTERS = 10, 80


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def largest_rows(title: str, facts: list[str], columns: dict[str, Any]) -> str:
    """A line of facts, above the rows with the largest values in the column "size"."""
    order = np.argsort(-np.asarray(columns["size"]), kind="stable")
    head = "".join(f"<th>{name}</th>" for name in columns)
    body = "".join(
        "<tr>" + "".join(f"<td>{_cell(column[row])}</td>" for column in columns.values()) + "</tr>"
        for row in order[:_MOST_ROWS]
    )
    more = f"<p>The {_MOST_ROWS} largest; summary() has all.</p>" * (len(order) > _MOST_ROWS)
    # The classes keep MathJax from reading dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{title}</b>: {", ".join(facts)}</p>'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}</div>"
    )


def _cell(value: Any) -> str:
    text = f"{value:.4g}" if isinstance(value, np.floating) else str(value)
    if len(text) > _MOST_CHARACTERS:
        text = text[: _MOST_CHARACTERS - 1] + "…"
    # JupyterLab looks for dollar signs within each run of text, whatever its class.
    return escape(text).replace("$", "<span>$</span>")
