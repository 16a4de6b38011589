"""Tables of text cells, whose first row and column are headings, for terminals and notebooks."""

from html import escape

Table = list[list[str]]


def as_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in table
    )


def as_html(table: Table) -> str:
    def cell(text: str, heading: bool) -> str:
        return f"<th>{escape(text)}</th>" if heading else f"<td>{escape(text)}</td>"

    rows = (
        "".join(cell(text, heading=not (row and column)) for column, text in enumerate(cells))
        for row, cells in enumerate(table)
    )
    # The classes keep MathJax from reading dollar signs in labels as formulas.
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'


def paragraph_as_html(text: str) -> str:
    return f'<p class="tex2jax_ignore mathjax_ignore">{escape(text)}</p>'
