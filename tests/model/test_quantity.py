from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.model.quantity import format_quantity, parse_quantity, scaled, total


@pytest.mark.parametrize(
    ("written", "resource", "units"),
    [
        ("500m", "cpu", 500),
        (0.1, "cpu", 100),
        ("1k", "cpu", 1_000_000),
        ("100u", "requests.cpu", 1),
        ("1.5Gi", "memory", 1_610_612_736),
        ("1200G", "memory", 1_200_000_000_000),
        ("12e3", "memory", 12_000),
        ("1E", "memory", 10**18),
        ("1500m", "nvidia.com/gpu", 2),
        ("1000000000Ti", "memory", 10**9 * 2**40),
    ],
)
def test_a_quantity_in_scheduler_units(written, resource, units):
    assert parse_quantity(written).units(resource) == units


@pytest.mark.parametrize(
    "written", ["", "1GB", "1K", "1gi", "1 Gi", "Gi", "1,5", "${CPU}", "1e999", float("nan"), "１"]
)
def test_what_is_not_a_quantity(written):
    with pytest.raises(ValueError, match="not a Kubernetes quantity"):
        parse_quantity(written)


def test_quantities_are_equal_by_value():
    assert {parse_quantity("1Gi")} == {parse_quantity("1024Mi")} != {parse_quantity("1G")}


@pytest.mark.parametrize(
    ("resource", "amount", "text"),
    [
        ("cpu", 1500, "1500m"),
        ("cpu", 2000, "2"),
        ("memory", 3 * 2**29, "1536Mi"),
        ("memory", 0, "0"),
        ("nvidia.com/gpu", 1024, "1024"),
        ("nvidia.com/gpu", Fraction(1, 3), "333333333n"),
    ],
)
def test_format(resource, amount, text):
    assert format_quantity(resource, amount) == text


@settings(derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["cpu", "memory", "pods"]), st.integers(-(10**24), 10**24))
def test_a_formatted_amount_parses_back_exactly(resource, amount):
    assert parse_quantity(format_quantity(resource, amount)).units(resource) == amount


def test_amounts_add_up_by_resource():
    assert total([scaled({"cpu": 2}, 3), {"cpu": 1, "pods": 1}]) == {"cpu": 7, "pods": 1}
