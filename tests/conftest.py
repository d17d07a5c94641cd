import pytest
from hypothesis import settings

from sayso.agents.models import backends
from tests.fakes import FakeBackend

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def fake(monkeypatch):
    """Every model that a run opens is this one. Set its `answer`."""
    backend = FakeBackend()
    monkeypatch.setattr(backends, "open_backend", lambda settings: backend)
    return backend


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
