import json
import shlex
import shutil

import pytest

from randset.cli import main
from tests.support import ROOT


class Command:
    """The command, run in a scratch folder that holds the example data."""

    def __init__(self, capsys, folder):
        self.capsys, self.folder = capsys, folder

    def run(self, line, content=None):
        """The exit status, standard output and standard error. ``content`` becomes data.csv."""
        if content is not None:
            (self.folder / "data.csv").write_text(content, encoding="utf-8")
        return main(shlex.split(line)), *self.capsys.readouterr()

    def text(self, line, content=None):
        status, output, errors = self.run(line, content)
        assert status == 0, errors
        return output

    def json(self, line, content=None):
        return json.loads(self.text(f"{line} --json", content), parse_constant=pytest.fail)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Command(capsys, tmp_path)
