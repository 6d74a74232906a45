import pytest

from pytest_spike import BatchConfig, SpikeError
from pytest_spike.asking.prices import charge
from pytest_spike.core.usage import Tariff, Usage
from pytest_spike.experiment import plan
from pytest_spike.llm import price_lists, profiles
from pytest_spike.llm.providers import PROVIDERS
from pytest_spike.llm.proxies import proxy_for


@pytest.fixture
def profile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def profile(name, config=""):
        (tmp_path / "spike.toml").write_text(config)
        [found] = plan.make(BatchConfig(models=[name], config_file="spike.toml")).profiles.values()
        return found

    return profile


def listed(provider, model_id):
    return price_lists.from_genai_prices(model_id, PROVIDERS[provider], usd_cny=1)


def test_a_price_is_never_a_neighbours(profile):
    assert profile("Opus", '[models.Opus]\nid = "claude-unheard-of"').tariff is None
    assert profile("ollama:deepseek-v4-flash").tariff is None
    assert (
        listed("gemini", "gemini-2.5-pro-ultra") is None and listed("anthropic", "claude-haiku-4-5-20251001").input == 1
    )
    assert profile("mine", '[models.mine]\nid = "MiniMax-M3"').tariff.doubles_above == 512_000


def test_a_tier_applies_to_the_whole_request():
    tariff = listed("anthropic", "claude-sonnet-4-5")
    assert [tariff.cost(Usage(input=tokens)) for tokens in (200_000, 400_000)] == pytest.approx([0.6, 2.4])


@pytest.mark.parametrize(
    ("source", "stated", "expected"),
    [
        ("config", 1, (2, "config")),
        ("built-in", 1, (7, "endpoint")),
        ("built-in", 0, (2, "built-in")),
        (None, 0, (0, "endpoint")),
        (None, None, (None, None)),
    ],
)
def test_the_config_comes_before_a_stated_cost_and_that_before_any_list(source, stated, expected):
    tariff = source and Tariff(input=2, output=0, cached=0, cache_write=0, source=source)
    assert charge(tariff, Usage(input=1_000_000, stated_usd=stated), usd_cny=7) == expected


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("openruoter:x", "did you mean openrouter"),
        ("google:gemini-3", "did you mean gemini"),
        ("openai/gpt-6", "openai:gpt-6"),
        ("ollama:", "ollama:MODEL"),
        ("gpt-6", "PROVIDER:MODEL"),
    ],
)
def test_a_wrong_name_is_answered_with_the_nearest_right_one(profile, name, told):
    with pytest.raises(SpikeError, match=told):
        profile(name)


def test_a_name_that_the_config_or_a_gateway_served_keeps_its_meaning(profile, monkeypatch):
    assert profile("ollama:qwen3:8b", '[models."ollama:qwen3:8b"]\nrole = "prove"').id == "qwen3:8b"
    assert profile("ollama:x", '[models."ollama:x"]\nbase_url = "http://127.0.0.1:1"').id == "ollama:x"
    monkeypatch.setenv("SPIKE_BASE_URL", "http://127.0.0.1:1")
    assert profile("ollama:x", '[models."ollama:x"]').id == "ollama:x"


def test_a_provider_is_asked_directly_with_its_own_key_and_needs_one(profile):
    gateway = {"SPIKE_BASE_URL": "http://127.0.0.1:1", "SPIKE_API_KEY": "gateway"}
    direct = profiles.connect(profile("moonshot:kimi-k3"), gateway | {"KIMI_API_KEY": "own"})
    assert (direct.base_url, direct.key) == ("https://api.moonshot.ai/v1", "own")
    assert profiles.connect(profile("moonshot:kimi-k3"), gateway).key == "gateway"
    with pytest.raises(SpikeError, match="set MOONSHOT_API_KEY"):
        profiles.connect(profile("moonshot:kimi-k3"), {})


def test_the_proxy_is_chosen_for_each_address(monkeypatch):
    for name in ("http", "https", "all", "no"):
        monkeypatch.delenv(f"{name}_proxy", raising=False)
        monkeypatch.delenv(f"{name.upper()}_PROXY", raising=False)
    monkeypatch.setenv("ALL_PROXY", "socks://127.0.0.1:1")
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:2")
    monkeypatch.setenv("NO_PROXY", "fd00::/8,192.0.2.0/24,.example.org")
    urls = (
        "https://example.com",
        "http://example.com",
        "https://a.example.org",
        "http://192.0.2.7:1",
        "http://[fd00::1]",
    )
    assert [*map(proxy_for, urls)] == ["http://127.0.0.1:2", "socks5://127.0.0.1:1", None, None, None]
