import pytest

from pytest_spike import BatchConfig
from pytest_spike.experiment import plan, resume
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.store import read_batch
from tests.support import ROOT

HALF = read_batch(BatchPaths(ROOT / "tests" / "formats" / "1" / "half-shop.jsonl"))
FLASH = "deepseek-v4-flash"


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def planned(config="", **flags):
        (tmp_path / "spike.toml").write_text(config)
        given = {"models": ["v4-flash"], "variants": ["bread"], "config_file": "spike.toml"} | flags
        return plan.make(BatchConfig(**given))

    return planned


def caps(planned):
    return [profile.max_tokens for profile in planned.profiles.values()]


def test_a_contender_that_was_stored_in_format_1_has_the_hash_of_the_same_one_today(planned):
    assert planned().contenders[FLASH].hash == HALF.contenders[FLASH].hash


def test_another_cap_is_another_contender_and_the_change_is_named(planned):
    old, new = planned(max_tokens=16_000).contenders[FLASH], planned().contenders[FLASH]
    assert old.hash != new.hash
    assert [*map(str, old.changes(new, FLASH))] == [f"--max-tokens of model {FLASH} was 16000 and is now 64000"]


def test_the_flag_comes_before_the_config_and_that_before_the_built_in_cap(planned):
    config, models = "[models.v4-pro]\nmax_tokens = 9000\n[models.mine]", ["v4-flash", "v4-pro", "mine"]
    assert caps(planned(config, models=models)) == [64_000, 9000, 16_000]
    assert caps(planned(config, models=models, max_tokens=16_000)) == [16_000] * 3
    assert BatchConfig().max_tokens == 16_000


def test_a_batch_keeps_the_cap_that_it_began_with(planned):
    grown = planned("[models.v4-flash]\nmax_tokens = 9000", models=["v4-flash", "v4-pro"])
    assert caps(resume.continued(grown, HALF))[0] == 64_000
