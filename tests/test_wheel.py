import os
import subprocess
import sys
import zipfile

import storyend
from tests import toys


def test_a_wheel_holds_all_that_is_needed_to_write_and_choose(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=toys.ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    code = "import sys, storyend; print(storyend.__file__, storyend.write(sys.argv[1], judge='logic'), sep='|')"
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    printed = subprocess.check_output([sys.executable, "-c", code, toys.MARA], cwd=tmp_path, env=env, text=True)
    assert printed.strip().split("|") == [
        str(tmp_path / "site" / "storyend" / "__init__.py"),
        storyend.write(toys.MARA, judge="logic").text,
    ]
