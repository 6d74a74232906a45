import pytest

from pytest_spike.llm.listing import Listing
from pytest_spike.llm.profiles import Profile
from pytest_spike.llm.served import is_another_model

LISTED = frozenset(["gpt-4o", "gpt-4o-mini", "gpt-4o-2024-05-13", "gpt-4o-2024-08-06", "qwen3:8b", "qwen3:4b"])


@pytest.mark.parametrize(
    ("asked", "served", "is_another"),
    [
        ("gpt-4o", "GPT-4o", False),
        ("gpt-4o", "gpt-4o-2024-08-06", False),
        ("gpt-4o-2024-08-06", "gpt-4o", False),
        ("openai/gpt-4o:nitro", "gpt-4o", False),
        ("gpt-4o", "deployment-7", False),
        ("gpt-4o", "", False),
        ("chat-latest", "gpt-4o", False),
        ("gpt-4o", "gpt-4o-mini", True),
        ("gpt-4o", "openai/gpt-4o-mini-2024-07-18", True),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", True),
        ("qwen3:8b", "qwen3:4b", True),
        ("chat-latest", "rival", True),
    ],
)
def test_only_a_name_that_is_known_as_another_models_is_one(asked, served, is_another):
    profile = Profile("m", asked, rivals=frozenset([asked, "rival"]), listed_beside=LISTED)
    assert is_another_model(served, profile) == is_another


def test_the_lists_own_aliases_are_the_same_model():
    listing = Listing(entries={"big": {"aliases": ["large"]}, "small": {}})
    assert listing.aliases("large") == ["big", "large"]
