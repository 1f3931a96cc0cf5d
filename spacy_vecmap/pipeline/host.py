"""Refusing to save a pipeline that could never load its map.

spaCy lets a component be sourced into a pipeline with other vectors, or none, and never tells the
component where it now is. But `Language.to_disk` and `to_bytes` look up every component's method
before they write anything, so that lookup is the one moment at which to check.
"""

import sys
from collections.abc import Callable
from typing import Any

from spacy.language import Language


class checks_host:
    """A method whose lookup by a `Language` first calls the component's `check_host` on it."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method

    def __get__(self, component: Any, owner: type) -> Callable[..., Any]:
        caller = sys._getframe(1)
        if caller.f_code in (Language.to_disk.__code__, Language.to_bytes.__code__):
            component.check_host(caller.f_locals["self"].vocab)
        return self.method.__get__(component, owner)
