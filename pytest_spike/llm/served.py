"""Whether the name in a reply is that of the model which was asked."""

import re

from pytest_spike.llm.profiles import Profile

_ROUTING = re.compile(r":(latest|free|nitro|floor|online|exacto)$")
_DATE = re.compile(r"[-@_](\d{4}-\d\d-\d\d|\d{8}|\d{6}|\d\d-\d{4}|\d\d-\d\d|\d{3,4}|latest)$")
_POINTS_AT_ANY = re.compile(r"(^|-)(latest|auto)$")


def _bare(name: str) -> str:
    """A model's name without the vendor and the routing suffix that gateways add."""
    return _ROUTING.sub("", name.strip().casefold().rpartition("/")[2])


def _is_same(first: str, second: str) -> bool:
    """Whether two names are of one model.

    Two dates are two models, but a name with no date stands for any.
    """
    first = _bare(first).removesuffix("-latest")
    second = _bare(second).removesuffix("-latest")
    return first in (second, _DATE.sub("", second)) or second == _DATE.sub("", first)


def is_another_model(served: str, profile: Profile) -> bool:
    """Whether `served` names a different model than the one that was asked.

    Only a name that is known to be another model's counts, since servers have names of their own.
    """
    if not served or any(_is_same(served, name) for name in (profile.id, *profile.served_as)):
        return False

    others = profile.rivals
    if not _POINTS_AT_ANY.search(_bare(profile.id)):
        others |= profile.listed_beside
    return any(_is_same(served, other) for other in others)
