"""Holds every profile that a test records, imports or filters to the laws in src/analysis/laws.h.

tally appends each breach to the file that a variable names. A test whose input is meant to break a
law says so with the mark `breaks_laws`.
"""

import pytest

VARIABLE = "TALLY_BREACH_LOG"


def pytest_configure(config):
    config.addinivalue_line("markers", "breaks_laws: the test's input breaks a law on purpose")


@pytest.fixture(scope="session", autouse=True)
def breach_log(tmp_path_factory):
    log = tmp_path_factory.mktemp("laws") / "breaches"
    log.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, str(log))
        yield log


@pytest.fixture(autouse=True)
def profiles_keep_the_laws(request, breach_log):
    yield
    breaches = dict.fromkeys(breach_log.read_text().splitlines())
    breach_log.write_text("")
    if breaches and not request.node.get_closest_marker("breaks_laws"):
        pytest.fail("\n".join(["A profile breaks the laws:", *breaches]), pytrace=False)
