import os

import pytest

pytest.register_assert_rewrite("harness")
pytest_plugins = ["laws", "skips"]


@pytest.fixture(autouse=True, scope="session")
def with_own_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("TALLY_CACHE_MB", raising=False)
        patch.delenv("DEBUGINFOD_URLS", raising=False)
        patch.delenv("COLUMNS", raising=False)
        os.unsetenv("COLUMNS")  # readline sets it behind os.environ's back
        yield


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
