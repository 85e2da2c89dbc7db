"""A test may skip only for what the machine lacks, such as hardware or a privilege, and says so in
a reason that starts with "this machine". Any other skip fails: tools come from packages.txt."""

import os

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    judge((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    judge((yield).get_result())


def judge(report):
    if not report.skipped or hasattr(report, "wasxfail"):
        return
    reason = report.longrepr[2].removeprefix("Skipped: ")
    if not reason.startswith("this machine "):
        report.outcome = "failed"
        report.longrepr = f"{reason}\n\n{__doc__}"
    elif "TALLY_SKIPPED" in os.environ:  # ctest prints this file at its end
        with open(os.environ["TALLY_SKIPPED"], "a") as file:
            print(f"SKIPPED {report.nodeid}: {reason}", file=file)
