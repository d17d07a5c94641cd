"""Which commit of a hub model is loaded, on a hub cache that the test fills itself."""

import huggingface_hub.constants
import pytest
import torch
import transformers

import sayso
from sayso.agents.models.local.loading import load
from tests.local_models import settings, tiny_model

pytestmark = pytest.mark.model

NAME = "tests/tiny"
FIRST, SECOND = "a" * 40, "b" * 40


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Two commits of one model, with main at the first. Only the second's last norm is zero."""
    folder = tmp_path / "models--tests--tiny"
    tiny_model(folder / "snapshots" / FIRST, "llama")
    changed = tiny_model(folder / "snapshots" / SECOND, "llama")
    torch.nn.init.zeros_(changed.model.norm.weight)
    changed.save_pretrained(folder / "snapshots" / SECOND)
    (folder / "refs").mkdir()
    (folder / "refs" / "main").write_text(FIRST)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return folder


@pytest.mark.parametrize("part", [transformers.AutoConfig, transformers.AutoModelForCausalLM])
def test_the_recorded_commit_is_the_loaded_one_though_main_moves(repository, monkeypatch, part):
    load_part = part.from_pretrained

    def load_part_then_move_main(*names, **options):
        loaded_part = load_part(*names, **options)
        (repository / "refs" / "main").write_text(SECOND)
        return loaded_part

    monkeypatch.setattr(part, "from_pretrained", load_part_then_move_main)
    loaded = load(settings(NAME))
    assert loaded.version.revision == FIRST
    assert loaded.model.model.norm.weight.all()


def test_a_named_revision_is_loaded_in_place_of_main(repository):
    loaded = load(settings(NAME, revision=SECOND))
    assert loaded.version.revision == SECOND
    assert not loaded.model.model.norm.weight.any()


def test_a_repository_without_a_config_is_refused(repository):
    (repository / "snapshots" / FIRST / "config.json").unlink()
    known_to_be_missing = repository / ".no_exist" / FIRST
    known_to_be_missing.mkdir(parents=True)
    (known_to_be_missing / "config.json").touch()
    with pytest.raises(sayso.BadInput, match=r"cannot load 'tests/tiny': it has no config\.json"):
        load(settings(NAME, revision=FIRST))
