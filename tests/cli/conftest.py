import pytest

from bugs2c.cli import main


@pytest.fixture
def call(capsys):
    def run(*words):
        status = main(list(map(str, words)))
        return status, *capsys.readouterr()

    return run
