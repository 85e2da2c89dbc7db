from harness import assert_refused, tally


def test_version():
    assert tally("--version").stdout.startswith("tally 0.")


def test_unknown_command():
    assert_refused(tally("frobnicate", status=2), "frobnicate", "no such command")
