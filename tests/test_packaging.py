import shutil
import subprocess
import sys
import zipfile

from tests.data import ROOT

FOLDERS = ("sayso", "sims", "agents", "fidelity", "configs")


def test_the_wheel_holds_every_package_file_under_sayso_alone(tmp_path):
    """Built without the symlinks, as on a system that has none."""
    expected = set()
    for folder in FOLDERS:
        for file in (ROOT / folder).rglob("*"):
            if file.is_file() and "__pycache__" not in file.parts:
                name = file.relative_to(ROOT)
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, tmp_path / name)
                expected.add(name.as_posix() if folder == "sayso" else f"sayso/{name.as_posix()}")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert "sayso/agents/prompts/cot.j2" in expected
