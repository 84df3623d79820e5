"""The built wheel holds all that the command needs, away from the checkout."""

import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.command import CORPUS, ROOT

PART_OF_ANOTHER = {"httpx", "markupsafe", "pydantic_core", "pydantic_monty", "sqlalchemy", "starlette"}
"""Used only where they show in the interface of a stated dependency, which chooses their versions."""


def build(folder, target, out):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", target, "-d", out], cwd=folder, check=True)
    [built] = Path(out).iterdir()
    return built


def test_every_import_is_a_stated_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [name for extra, names in project["optional-dependencies"].items() if extra != "dev" for name in names]
    stated = {canonicalize_name(Requirement(text).name) for text in [*project["dependencies"], *extras]}
    imported = set(grimp.build_graph("spadework", include_external_packages=True, cache_dir=None).modules)
    outside = {name for name in imported if not name.startswith("spadework")} - sys.stdlib_module_names
    owners = packages_distributions()
    assert {name for name in outside if stated.isdisjoint(map(canonicalize_name, owners[name]))} == PART_OF_ANOTHER


def test_a_wheel_built_from_the_source_archive_runs_in_a_folder_with_its_own_flows(tmp_path, prefect_server):
    with tarfile.open(build(ROOT, "sdist", tmp_path / "sdist")) as archive:
        archive.extractall(tmp_path / "source", filter="data")
    wheel = build(next((tmp_path / "source").iterdir()), "wheel", tmp_path / "wheel")
    venv.create(tmp_path / "env")
    packages = next((tmp_path / "env").glob("lib/python*/site-packages"))
    with zipfile.ZipFile(wheel) as files:
        files.extractall(packages)
        assert {name.partition("/")[0].partition("-")[0] for name in files.namelist()} == {"spadework"}
    # The dependencies come from this environment. Its own `.pth` files, which name the checkout, are not read.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("flows", "tasks"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('imported the wrong package')")

    def run(*arguments):
        done = subprocess.run([tmp_path / "env/bin/python", *arguments], capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(packages) in run("-c", "import spadework; print(spadework.__file__)")
    assert "1869" in run("-m", "spadework", "ask", "When did the Suez Canal open?", "--corpus", CORPUS)
    assert "checkpointing" in run("-m", "spadework", "skills")
