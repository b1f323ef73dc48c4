import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daqd.errors import InputError
from daqd.models.classifier import Verdict
from daqd.training.modelfile import load_model, save_model
from daqd.training.train import train
from tests.training.bearings import RATE_HZ, RPM, records, vibration

FORMATS = Path(__file__).parents[1] / "formats"
SAMPLE = (FORMATS / "hhmm-1.model").read_bytes()


@pytest.mark.parametrize("method", ["chmm", "hhmm"])
def test_the_stored_samples_still_classify(method):
    model = load_model(FORMATS / f"{method}-1.model")
    assert model.classify(vibration("inner", 2100, 9), RATE_HZ) == Verdict("inner", "large", 1.0)
    assert model.classify(vibration("outer", 800, 9), RATE_HZ, RPM) == Verdict("outer", None, 1.0)


@pytest.mark.parametrize("method", ["chmm", "hhmm"])
def test_a_model_is_repeatable_and_survives_saving(tmp_path, method):
    save_model(train(records(), method), tmp_path / "a")
    save_model(train(records(), method), tmp_path / "b")
    save_model(load_model(tmp_path / "a"), tmp_path / "c")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() == (tmp_path / "c").read_bytes()


def test_reformatting_does_no_harm(tmp_path):
    (tmp_path / "m").write_text(json.dumps(json.loads(SAMPLE), indent=1, sort_keys=True), newline="\r\n")
    assert load_model(tmp_path / "m").rate_hz == RATE_HZ


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (SAMPLE[:5000], "damaged"),
        (b"\x80\x04pickle", "not a model"),
        (b"[" * 100_000, "not a model"),
        (b'{"a": 1}', "not a model"),
        (SAMPLE.replace(b"8000.0", b"9000.0"), "damaged or was edited"),
        (SAMPLE.replace(b'"version": 1', b'"version": 2'), "newer"),
    ],
    ids=["empty", "cut off", "binary", "nested", "other JSON", "edited", "newer"],
)
def test_a_bad_file_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "bad.model").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.model: .*{cause}"):
        load_model(tmp_path / "bad.model")


@given(place=st.integers(0, len(SAMPLE) - 1), byte=st.binary(min_size=1, max_size=1))
def test_a_changed_byte_is_refused_or_changes_nothing(tmp_path_factory, place, byte):
    path = tmp_path_factory.getbasetemp() / "fuzzed.model"
    path.write_bytes(SAMPLE[:place] + byte + SAMPLE[place + 1 :])
    try:
        model = load_model(path)
    except InputError:
        return
    assert model.model_dump(mode="json") == json.loads(SAMPLE)["model"]
