"""The check of `make lint` that keeps the folders of src/ in their order."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("path", "code", "fault"),
    [
        ("observe/a.c", '#include "link/link.h"\n/* link->control */\nx = y->controller;', None),
        ("control/a.c", "link->control->publish(link);", None),
        ("observe/a.h", '\n#include "control/gate.h"', "a.h:2: observe/ may not include"),
        ("link/zenoh/a.c", "# include <observe/robot.h>", "link/ may not include"),
        ("ros/a.c", '#include "ros/../link/link.h"', "from src/"),
        ("tools/a.c", '#include "sim/sim.h"', "tools/ may not include"),
        ("tools/a.c", "/*\n*/ link->control->publish(link);", "a.c:2: only control/ and link/"),
        ("extras/a.c", "", "not in layers.txt"),
    ],
)
def test_a_file_out_of_order_is_named(tmp_path, path, code, fault):
    (tmp_path / "layers.txt").write_text((ROOT / "src/layers.txt").read_text())
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(code)
    command = [sys.executable, ROOT / "make/check_layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, bool(done.stderr)) == ((1, True) if fault else (0, False))
    assert (fault or "") in done.stderr
