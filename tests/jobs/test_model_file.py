import io
import json
import random
import zipfile

import numpy as np
import polars as pl
import pytest

from benchmarks.environment import ROOT
from leastloss import InputError, load, regress
from leastloss.jobs import model_file
from tests.jobs.model_edits import document, edited, members, repacked

APARTMENTS = ROOT / "examples/apartments.csv"
FORMULA = "log(price) ~ sqrt(area) + poly(age, 2) + bs(floor, df=4) + district:rooms"
FUZZ = 600


@pytest.fixture(scope="module", params=[{"target": "price"}, {"formula": FORMULA}], ids=min)
def good(request, tmp_path_factory):
    regress(APARTMENTS, **request.param).save(path := tmp_path_factory.mktemp("good") / "model")
    return path.read_bytes()


@pytest.fixture
def opened(tmp_path):
    def opened(content):
        (tmp_path / "model").write_bytes(content)
        return load(tmp_path / "model")

    return opened


def npy(array):
    np.save(output := io.BytesIO(), array)
    return output.getvalue()


def test_it_is_json_and_arrays_and_the_same_every_time(good, opened, tmp_path):
    assert list(members(good)) == ["model.json", "0.npy"]
    assert document(good)["format_version"] == 1
    opened(good).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == good


def test_a_file_cut_anywhere_is_refused(good, opened):
    for length in range(0, len(good), 37):
        with pytest.raises(InputError, match="damaged"):
            opened(good[:length])


def test_an_altered_byte_is_refused_or_changes_nothing(good, opened):
    rng, expected, refused = random.Random(0), opened(good), 0
    for _ in range(400):
        altered = bytearray(good)
        altered[rng.choice([rng.randrange(len(good)), -rng.randrange(1, 500)])] ^= rng.randint(
            1, 255
        )
        try:
            found = opened(altered)
        except InputError:
            refused += 1
        else:
            assert found.summary == expected.summary
            assert (found.model.coef == expected.model.coef).all()
    assert refused > 300


@pytest.mark.parametrize("part", ["model", "summary"])
def test_an_edited_document_gives_answers_or_a_refusal(good, opened, part):
    rng, flats, refused = random.Random(0), pl.read_csv(APARTMENTS, n_rows=3), 0
    for _ in range(FUZZ):
        try:
            result = opened(edited(good, part, rng))
            if part == "model":
                assert len(result.predict(flats)) == 3
            else:
                assert result.summary.answer[:9] in repr(result)
                assert len(json.loads(result.to_json()).get("terms", [])) == len(result.terms())
        except InputError:
            refused += 1
    assert 0 < refused < FUZZ


def test_an_edited_array_header_gives_a_model_or_a_refusal(good, opened):
    rng, refused = random.Random(0), 0
    for _ in range(300):
        array = bytearray(members(good)["0.npy"])
        array[rng.randrange(75)] = rng.choice(b"\0\x01\x03 ,:()[]{}'\"\\9OUfL-")
        try:
            opened(repacked(good, {"0.npy": bytes(array)}))
        except InputError:
            refused += 1
    assert refused > 250


@pytest.mark.parametrize(
    "change",
    [
        lambda coef: coef[1:],
        lambda coef: coef * np.nan,
        lambda coef: coef.astype(object),  # a pickle
        lambda coef: coef.astype(str),
        lambda coef: coef[:, None],
    ],
)
def test_an_array_that_does_not_fit_is_refused(good, opened, change):
    with pytest.raises(InputError, match="damaged"):
        opened(repacked(good, {"0.npy": npy(change(opened(good).model.coef))}))


def test_an_array_that_claims_terabytes_is_refused(good, opened):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(array := io.BytesIO(), header)
    with pytest.raises(InputError, match="damaged"):
        opened(repacked(good, {"0.npy": array.getvalue()}))


@pytest.mark.parametrize("limit", ["MAX_UNPACKED", "MAX_DOCUMENT"])
def test_a_small_file_that_unpacks_past_a_limit_is_refused(good, opened, limit, monkeypatch):
    monkeypatch.setattr(model_file, limit, 10**6)
    padded = members(good)["model.json"] + b" " * 10**6
    with pytest.raises(InputError, match="too large"):
        opened(repacked(good, {"model.json": padded}, zipfile.ZIP_DEFLATED))


def test_a_newer_version_is_named_whatever_else_has_changed(good, opened):
    with pytest.raises(InputError, match=r"format version 2.*upgrade"):
        opened(repacked(good, {"model.json": {"format_version": 2, "job": "new"}}))


def test_the_job_cannot_name_a_module(good, opened):
    with pytest.raises(InputError, match="damaged"):
        opened(repacked(good, {"model.json": document(good) | {"job": "os"}}))


def test_deep_nesting_is_refused(good, opened):
    text = members(good)["model.json"].replace(b'"model":', b'"model":' + b"[" * 100_000, 1)
    with pytest.raises(InputError, match="damaged"):
        opened(repacked(good, {"model.json": text}))


def test_what_is_not_a_model_file_is_refused(tmp_path):
    for path in APARTMENTS, tmp_path, tmp_path / "absent":
        with pytest.raises(InputError, match=r"not a leastloss model file|Cannot read"):
            load(path)
