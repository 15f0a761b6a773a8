import pytest

from tests.explain.loans import JOINED, PLAIN, RELATED, typed


@pytest.fixture(scope="session")
def rules():
    return typed(PLAIN)


@pytest.fixture(scope="session")
def joined():
    return typed(JOINED, RELATED)
