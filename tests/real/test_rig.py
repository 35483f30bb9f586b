"""The checks that every other test relies on."""

import pytest

from rig.gateway import Gateway


def test_a_secret_in_the_gateways_log_fails_the_test(tmp_path):
    gateway = Gateway(tmp_path)
    # The gateway rightly logs the name of a file that it refuses.
    gateway.write({f"{gateway.secret('no-real-secret')}.toml": "not TOML"})

    with pytest.raises(AssertionError, match="logged secrets"), gateway:
        gateway.start()
