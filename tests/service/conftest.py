import pytest

from support.network import Plant


@pytest.fixture
def plant():
    with Plant() as plant:
        plant.serve()
        yield plant


@pytest.fixture
def broker(plant):
    with plant.broker() as broker:
        yield broker
