"""Turns a Typst template and its data into a PDF, offline."""

import json
from importlib.resources import files

from regretlab.errors import InputError


def typeset(template: str, document: object) -> bytes:
    """Compile report/templates/<template>.typ. It gets `document` as JSON, so text stays text."""
    try:
        import typst
    except ImportError:
        raise InputError(
            "PDF needs the extra `pdf`. In regretlab's folder, run: pip install '.[pdf]'"
        ) from None
    source = (files("regretlab.report") / "templates" / f"{template}.typ").read_bytes()
    pdf = typst.compile(source, format="pdf", sys_inputs={"document": json.dumps(document)})
    assert isinstance(pdf, bytes)
    return pdf
