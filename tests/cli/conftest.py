import os
import shutil
import sysconfig

import pytest

from tests.cli.running import ROOT


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Run in a scratch folder that holds a copy of configs/, with this environment's programs on the PATH."""
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    return tmp_path
