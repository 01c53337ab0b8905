import pytest
from command_support import Workshop


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)
