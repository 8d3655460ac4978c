import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def needs():
    """Skips a test where a command does not work, except in CI, which must run them all."""

    def require(why, *command):
        try:
            subprocess.run(command, capture_output=True, check=True, timeout=60)
        except (OSError, subprocess.CalledProcessError) as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This needs {why}: {error}")

    return require
