"""HTML pages: the template environment, and Markdown that can only ever produce inert markup."""

import base64
import os
from functools import cache
from typing import TYPE_CHECKING, Any

from ..base.errors import Refusal, install_hint
from ..base.text import inert
from ..base.times import local
from ..model.evidence import sha256
from .coverage import located, verdict
from .highlighting import highlighted
from .markdown_text import Code, for_parser
from .quoting import flags
from .table import place

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

    import jinja2
    from markupsafe import Markup

TEMPLATES = os.path.join(os.path.dirname(__file__), "templates")
_MARKDOWN_CHARS = 50_000  # longer text is shown verbatim: it is a paste or a log, and parsing it is slow


@cache
def environment() -> "jinja2.Environment":
    try:
        import jinja2
    except ImportError:
        raise Refusal(install_hint("jinja2")) from None
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: inert(value) if type(value) is str else value,
    )
    templates.filters.update(markdown=markdown_html, highlighted=highlighted, local=local, place=place, located=located)
    templates.globals.update(asset=asset, policy=policy, t=phrase, flags=flags, verdict=verdict)
    return templates


def render(template: str, **values: Any) -> str:
    return environment().get_template(template).render(**values)


def phrase(text: str, **values: Any) -> str:
    """The templates' `t`: a label with its values filled in. "{n} file|{n} files" gives the form that `n` needs."""
    forms = text.split("|")
    shown = {name: f"{value:,}" if isinstance(value, int) else value for name, value in values.items()}
    return forms[0 if values.get("n") == 1 else -1].format_map(shown) if values else text


@cache
def asset(*names: str) -> "Markup":
    """Style sheets or scripts from the templates folder, to be put inline."""
    from markupsafe import Markup

    parts = []
    for name in names:
        with open(os.path.join(TEMPLATES, name), encoding="utf-8") as file:
            parts.append(file.read())
    return Markup("\n".join(parts))


def policy(style: str, script: str) -> str:
    """A Content-Security-Policy under which a page can use its own inline style, script and images, and no more."""
    hashes = (base64.b64encode(bytes.fromhex(sha256(text.encode()))).decode() for text in (style, script))
    own = "style-src 'sha256-{}'; script-src 'sha256-{}'; img-src data:".format(*hashes)
    return f"default-src 'none'; {own}; base-uri 'none'"


def markdown_html(text: str) -> "Markup":
    """Markdown's structure is rendered. Raw HTML stays text, images are not loaded, and only web links are links."""
    from markupsafe import Markup

    try:
        import markdown
    except ImportError:
        raise Refusal(install_hint("markdown")) from None
    text = inert(text)
    if len(text) <= _MARKDOWN_CHARS:
        converter = markdown.Markdown(
            extensions=["tables", "nl2br", "sane_lists"],
            extension_configs={"tables": {"use_align_attribute": True}},
        )
        converter.preprocessors.deregister("html_block")
        converter.parser.blockprocessors.deregister("reference")  # it would swallow a line such as "[todo]: later"
        for pattern in ("html", "entity", "image_link", "image_reference", "short_image_ref", "automail"):
            converter.inlinePatterns.deregister(pattern)

        def stash(code: Code) -> str:
            return str(converter.htmlStash.store(f"<pre><code>{highlighted(code.text, code.language)}</code></pre>"))

        converter.preprocessors.deregister("normalize_whitespace")  # it would remove the marks that `stash` leaves
        disarm = markdown.treeprocessors.Treeprocessor(converter)
        disarm.run = _disarm  # type: ignore[method-assign]
        converter.treeprocessors.register(disarm, "disarm", -10)
        try:
            return Markup(converter.convert("\n".join(for_parser(text, stash)) + "\n\n"))
        except RecursionError:
            pass
    return Markup('<pre class="verbatim">\n{}</pre>').format(text)


def _disarm(root: "Element") -> None:
    for element in root.iter():  # the parser escapes code, but elsewhere lets "&lt;" pass as an entity
        if element.text and element.tag != "code":
            element.text = element.text.replace("&", "&amp;")
        if element.tail:
            element.tail = element.tail.replace("&", "&amp;")
    for link in root.iter("a"):
        target = link.get("href", "")
        link.attrib.clear()
        if target.startswith(("http://", "https://")):
            link.attrib.update(href=target, rel="noopener noreferrer", title=target)
        else:
            link.tag, link.tail = "span", f" ({target}){link.tail or ''}"
