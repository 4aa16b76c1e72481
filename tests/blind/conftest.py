import pytest

from tests.capture.conftest import capture, forker  # noqa: F401


@pytest.fixture
def blind(capture):  # noqa: F811
    return capture.blind
