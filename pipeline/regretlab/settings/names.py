"""The one rule by which two column names are the same."""

import re
import unicodedata


def fold(name: str) -> str:
    """A name without the capitals and stray spaces that headers pick up."""
    return re.sub(r"\s+", "_", unicodedata.normalize("NFKC", name).strip().casefold())
