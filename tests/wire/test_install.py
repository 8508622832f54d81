"""What `make install` and `make dist` lay out."""

import re
import subprocess

import pytest
from support.client import BUILD, PATIENCE, REPO

CMAKE = REPO / ".deps/build/bin/cmake"


@pytest.mark.skipif(BUILD != REPO / "build", reason="only the plain build is installed")
def test_an_installation_stands_alone_wherever_it_is_moved(tmp_path):
    first, moved, ros = (tmp_path / name for name in ("a place", "moved", "ros"))
    for part in (["--strip"], ["--component", "libraries"]):
        command = [CMAKE, "--install", BUILD, "--prefix", first, *part]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    first.rename(moved)
    ros.mkdir()
    for library in (moved / "lib/rosgate").iterdir():
        (ros / library.name).write_text("what a sourced ROS has under the same name")

    def rosgate(*words, **env):
        command = [moved / "bin/rosgate", *words]
        return subprocess.check_output(command, env=env, cwd="/", text=True, timeout=PATIENCE)

    loaded = dict(re.findall(r"(\S+) => (\S+)", rosgate(LD_TRACE_LOADED_OBJECTS="1")))
    foreign = {name for name, path in loaded.items() if not path.startswith(str(moved))}
    assert "libzenohc.so" in loaded
    assert all(re.match(r"lib(c|m|dl|rt|pthread|resolv)\.so", name) for name in foreign)
    assert "/cmd_vel" in rosgate("--demo", "call", "list_topics", LD_LIBRARY_PATH=str(ros))
    assert str(moved / "bin/rosgate") in rosgate("client-config", "cursor")
    assert "list_topics" in (moved / "share/man/man1/rosgate.1").read_text()
    assert "libzenohc" in (moved / "share/doc/rosgate/libraries/INDEX").read_text()
    font = (moved / "share/doc/rosgate/LICENSE-DejaVu").read_text()
    assert "Bitstream Vera Fonts Copyright" in font and "Arev Fonts Copyright" in font
