"""Programs that some tests need and not every machine has."""

import shutil

import pytest


def program(name, package):
    """Its path. Skips the test where it is absent, which `.ci/run` counts as a failure."""
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH; it comes with {package}")
