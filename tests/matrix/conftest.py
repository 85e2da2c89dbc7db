"""Tests that tools/matrix runs, with what it has fetched. They share tests/e2e's helpers."""

import pytest

pytest.register_assert_rewrite("harness")
pytest_plugins = ["skips"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TALLY_CACHE_MB", "0")
