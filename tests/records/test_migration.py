from pathlib import Path

import pytest
from hydra.utils import get_class

from nsdt.records.migration import current_settings, essential_settings
from nsdt.records.store import read_record, read_records, write_record

GOLDEN = Path(__file__).parents[1] / "golden"


@pytest.mark.parametrize("release", ["ea1474b", "e069679"])
def test_a_filled_in_argument_has_the_value_that_the_model_takes_without_it(release):
    records = {record.model: record for record in read_records(GOLDEN / release / "records")[0]}
    for settings in (records["nsdt"].settings, records["gnsdt"].settings):
        filled = {k: v for k, v in settings.items() if k not in essential_settings(settings)}
        assert "tnorm" in filled
        assert filled.items() <= get_class(settings["_target_"])().get_params().items()
    assert [name for name, record in records.items() if record.superseded] == ["ramp_rules"]


def test_an_argument_without_effect_is_dropped():
    settings = {"regularizer_weight": 0.1, "d_embedding": 8, "set_per_branch": True}
    for name, is_kept in [("NSDTClassifier", True), ("GNSDTClassifier", False)]:
        migrated = current_settings(settings | {"_target_": f"nsdt.models.nsdt.{name}"})
        assert ("set_per_branch" in migrated) == is_kept


def test_a_migrated_record_is_the_same_after_it_is_written_again(tmp_path):
    for record in read_records(GOLDEN / "ea1474b/records")[0]:
        assert read_record(write_record(tmp_path, record)) == record
