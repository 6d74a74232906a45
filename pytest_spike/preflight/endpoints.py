"""Preflight's reading of what each endpoint has said of itself and its models."""

import difflib
from collections.abc import Iterator

from pytest_spike.asking import blame
from pytest_spike.core.text import nearest
from pytest_spike.llm import listing, price_lists
from pytest_spike.llm.listing import Listing
from pytest_spike.llm.profiles import Profile
from pytest_spike.preflight.finding import Finding


def reachable(profile: Profile, listed: Listing) -> Finding:
    """Whether the endpoint answers, and takes the key."""
    endpoint = f"the endpoint {profile.host}"
    if listed.trouble:
        return Finding("warn", f"{endpoint} does not answer ({listed.trouble})")
    if listed.status == 401:
        return Finding("warn", f"{endpoint} refuses the key in {profile.key_env or 'key_env'} (HTTP 401)")
    if profile.key:
        return Finding("ok", f"{endpoint} answers, and {profile.key_env} is set")
    return Finding("ok", f"{endpoint} answers")


def spelling(profile: Profile, listed: Listing) -> Iterator[Finding]:
    """Look for a typing error in a model's id.

    Some services list only a part of what they serve, so there only a near miss is taken for a
    typing error.
    """
    provider = profile.provider
    if not profile.named_by_provider or listed.may_serve(profile.id):
        return

    is_complete = bool(listed.entries) and provider.lists_every_model
    if profile.tariff and profile.tariff.source != "config" and not is_complete:
        return

    choices = list(listed.entries) or price_lists.known_ids(provider)
    near = difflib.get_close_matches(profile.id, choices, n=1, cutoff=0.85)
    if is_complete or (near and listed.entries):
        if len(choices) < 20 or near:
            hint = nearest(profile.id, choices)
        else:
            hint = f"see {profile.base_url}/models"
        fix = "If it is right, give it a table with id and base_url in the config."
        yield Finding("refuse", f"{provider.name} does not list the model {profile.id!r}; {hint} {fix}")
    elif near and near[0] != profile.id:
        yield Finding("warn", f"{provider.name} may have no model {profile.id!r}; did you mean {near[0]}?")


def window(profile: Profile) -> Iterator[Finding]:
    """Report a context window that is too small."""
    truncation = None
    if listing.may_truncate(profile):
        truncation = blame.silent_truncation(profile.window, None)

    if truncation:
        yield Finding("refuse", f"{profile.name}: {truncation}; {blame.WINDOW_FIX}.")
    elif profile.window and profile.window < blame.USUAL_WINDOW:
        yield Finding("warn", f"{profile.name} has a window of only {profile.window:,} tokens; {blame.WINDOW_FIX}")


def check(profiles: list[Profile], listings: dict[str, Listing]) -> list[Finding]:
    """The findings about every model's endpoint, each only once."""
    found = []
    for profile in profiles:
        listed = listings[profile.name]
        found += [reachable(profile, listed), *spelling(profile, listed), *window(profile)]
    return list(dict.fromkeys(found))
