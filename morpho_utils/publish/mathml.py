"""A Sphinx extension that writes equations as MathML, which browsers draw with no download."""

from typing import Any

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml


def _visit(translator: Any, node: Any) -> None:
    translator.body.append(tex2mathml(node.astext(), isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def setup(app: Any) -> None:
    """Offer `mathml` as an `html_math_renderer`."""
    app.add_html_math_renderer("mathml", (_visit, None), (_visit, None))
