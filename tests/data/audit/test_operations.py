import pytest

from tests.data.audit.sources import build, write_source
from vqla_data.audit.run import audit
from vqla_data.source.operations import public_operation


@pytest.mark.parametrize(("m2cai", "number"), [("v02", 68), ("v04", 70), ("v07", 73), ("v08", 74), ("v09", 75)])
def test_public_datasets_share_operations(m2cai, number):
    names = {"m2cai": m2cai, "cholect50": f"VID{number}", "ssg-vqa": f"VID{number}", "cholecseg8k": f"video{number}"}
    assert {public_operation(*pair) for pair in names.items()} == {public_operation("cholec80", f"video{number}")}


def test_other_numbers_and_private_names_are_no_public_operation():
    assert public_operation("endovis17", "seq_1") != public_operation("endovis18", "seq_1")
    assert public_operation("m2cai", "v07") != public_operation("cholec80", "video07")
    assert public_operation("cholec80", "video4711234") is public_operation("m2cai", "doe12") is None


def test_parts_of_one_operation_leak_across_datasets(workspace, tmp_path):
    source = write_source(tmp_path, {f"case{n}_part{part}": ["hook"] for n in (1, 2) for part in (1, 2)})
    first, second = build(source, "a", "case1_part1", "case2_part1"), build(source, "b", "case2_part2", "case1_part2")
    assert audit([first, second]).errors[0].message.startswith("case2_part1 (the same operation as case2_part2) is in")
