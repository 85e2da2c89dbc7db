"""The tests of the AArch64 build. tools/aarch64 runs them, where AArch64 programs are emulated."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parent.parent / "e2e"))
pytest.register_assert_rewrite("harness")
pytest_plugins = ["laws", "skips"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TALLY_CACHE_MB", "0")
