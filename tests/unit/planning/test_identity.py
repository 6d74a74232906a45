import pytest

from pytest_spike import BatchConfig
from pytest_spike.ledger.paths import BatchPaths
from pytest_spike.ledger.store import read_batch
from pytest_spike.planning import identity_v1, plan, resume
from tests.support import ROOT

HALF = read_batch(BatchPaths(ROOT / "tests" / "formats" / "1" / "half.jsonl"))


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


def test_the_stored_keys_and_the_fingerprint_are_those_of_the_first_release(planned):
    same = planned(max_tokens=16_000, template="business-sim@1")
    assert identity_v1.encode(same.identity) == HALF.runs[0].identity
    assert identity_v1.decode(HALF.runs[0].identity) == same.identity
    assert same.fingerprint(same.cells[0]) == HALF[same.cells[0].run_id].record.fingerprint


def test_a_models_own_cap_survives_storing_and_is_a_change(planned):
    own = planned().identity
    assert identity_v1.decode(identity_v1.encode(own)) == own
    [change] = planned(max_tokens=16_000).identity.diff(own)
    assert str(change) == "--max-tokens of model deepseek-v4-flash was 16000 and is now 64000"


def test_the_flag_comes_before_the_config_and_that_before_the_built_in_cap(planned):
    config, models = "[models.v4-pro]\nmax_tokens = 9000\n[models.mine]", ["v4-flash", "v4-pro", "mine"]
    assert caps(planned(config, models=models)) == [64_000, 9000, 16_000]
    assert caps(planned(config, models=models, max_tokens=16_000)) == [16_000] * 3
    assert BatchConfig().max_tokens == 16_000


def test_a_batch_keeps_the_cap_that_it_began_with(planned):
    grown = planned("[models.v4-flash]\nmax_tokens = 9000", models=["v4-flash", "v4-pro"])
    assert caps(resume.with_kept_caps(grown, HALF)) == [16_000, 16_000]
