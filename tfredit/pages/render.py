"""Self-contained HTML pages.

A page is `NAME.html`, which extends `base.html`, with `NAME.css` and `NAME.js` if it needs more than `page.css` and
`page.js`. The page's policy admits those files by their hashes, and `data:` images, and nothing else: no `style` or
`onclick` attribute, no request.
"""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path

import jinja2
from markupsafe import Markup

from tfredit.pages.thumbnails import COLOURS
from tfredit.records.display import escape
from tfredit.version import VERSION

_FOLDER = Path(__file__).parent


def render(template_name: str, **context: object) -> str:
    """The page, with all text of `context` escaped and its control characters spelled out."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.globals["colours"] = len(COLOURS)
    template = _FOLDER / template_name
    style = _text_of(_FOLDER / "page.css") + _text_of(template.with_suffix(".css"))
    style += "".join(f".colour{number} {{ --colour: #{colour}; }}\n" for number, colour in enumerate(COLOURS))
    script = _text_of(_FOLDER / "page.js") + _text_of(template.with_suffix(".js"))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    frame = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy), "version": VERSION}
    return environment.get_template(template_name).render(**context, frame=frame)


def _printable(value: object) -> object:
    return escape(value) if type(value) is str else value


def _text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
