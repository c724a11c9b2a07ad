"""Tagging texts as African American English (AAE) or White-aligned English (WAE)."""

from hatelib.data.labels import GROUPS
from hatelib.dialect.tagger import TOPICS, Tagger, assign, published_tagger, tag, tokenise

__all__ = ["GROUPS", "TOPICS", "Tagger", "assign", "published_tagger", "tag", "tokenise"]
