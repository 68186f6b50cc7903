"""The Python in the guide and in docs/examples runs, and its assertions hold."""

import os
import re
import subprocess
import sys
from pathlib import Path

import ndrt
import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"

pytestmark = pytest.mark.usefixtures("backend")


def run(program, folder):
    environment = os.environ | {"ND_RUNTIME_BACKEND": ndrt.properties()["backend"].lower()}
    environment["PYTHONPATH"] = str(Path(ndrt.__file__).parents[1])
    return subprocess.check_output(
        [sys.executable, program], cwd=folder, env=environment, text=True
    )


@pytest.mark.parametrize("page", ["python.md", "pytorch.md"])
def test_the_guide(tmp_path, page):
    pytest.importorskip("torch")
    text = (DOCS / page).read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    (tmp_path / "guide.py").write_text("\n".join(blocks))
    run("guide.py", tmp_path)


def test_normals(tmp_path):
    degrees = re.findall(r"within (\S+) degrees", run(DOCS / "examples/normals.py", tmp_path))
    assert len(degrees) == 2
    assert degrees[0] == degrees[1]
    assert float(degrees[0]) < 1
