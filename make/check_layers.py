"""Checks that includes point down src/layers.txt, and that only control/ can write to a robot."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)')
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
CONTROL_TABLE = re.compile(r"(->|\.)\s*control\s*(->|\[)|\bcontrol_ops\b")
CONTROL_USERS = ("control", "link")


def line_faults(line: str, folder: str, layers: list[str]) -> Iterator[str]:
    if include := INCLUDE.match(line):
        parts = include[2].split("/")
        if ".." in parts or (include[1] == '"' and parts[0] not in layers):
            yield f"write the path of {include[2]} from src/"
        elif parts[0] in layers[: layers.index(folder)]:
            yield f"{folder}/ may not include {include[2]}, which lies above it"
    elif folder not in CONTROL_USERS and CONTROL_TABLE.search(line):
        yield "only control/ and link/ may use a link's control table"


def faults(source: Path) -> Iterator[str]:
    listed = (source / "layers.txt").read_text().splitlines()
    layers = [line for line in listed if line and not line.startswith("#")]
    for path in sorted(source.rglob("*")):
        if path.suffix not in (".c", ".h", ".cpp", ".hpp"):
            continue
        folder = path.relative_to(source).parts[0]
        if folder not in layers:
            yield f"{path}: its folder is not in layers.txt"
            continue
        code = COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), path.read_text())
        for number, line in enumerate(code.splitlines(), 1):
            for fault in line_faults(line, folder, layers):
                yield f"{path}:{number}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
