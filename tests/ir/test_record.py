from __future__ import annotations

import copy
import dataclasses
import inspect
import pickle

import pytest

from schedc.ir.record import record, replace


@record(eq=False, kw_only=True)
class Marked:
    mark: str = "none"


@record()
class Point(Marked):
    x: int
    y: int = 7


@record()
class Twin(Marked):
    x: int
    y: int = 7


def test_fields_come_by_position_by_name_or_by_default():
    assert str(inspect.signature(Point)) == "(x, y=7, mark='none')"
    point = Point(1, mark="red")
    assert (point.x, point.y, point.mark) == (1, 7, "red")
    with pytest.raises(TypeError, match="Point.__init__"):
        Point(1, z=2)
    with pytest.raises(AttributeError):
        point.z = 2


def test_records_compare_by_class_and_by_leading_fields():
    assert {Point(1), Point(1, 7, "red"), Point(2)} == {Point(1), Point(2)}
    assert Point(1) != Twin(1) and Point(1) != (1, 7)


@pytest.mark.parametrize("changed", [replace, dataclasses.replace])
def test_a_changed_copy_keeps_the_other_fields(changed):
    point = Point(1, 2, "red")
    assert dataclasses.astuple(changed(point, y=3)) == (1, 3, "red")
    assert point.y == 2


def test_a_record_pickles_and_copies():
    for twin in (pickle.loads(pickle.dumps(Point(1, 2, "red"))), copy.copy(Point(1, 2, "red"))):
        assert dataclasses.astuple(twin) == (1, 2, "red")
