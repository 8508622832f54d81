"""Packs an installed tree as a wheel, a .deb and an MCP bundle. Also the build backend for pip."""

from __future__ import annotations

import base64
import hashlib
import json
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
SUMMARY = "An MCP server through which an AI agent sees, diagnoses and safely drives a ROS 2 robot"
AUTHOR = "The rosgate maintainers"
MACHINE = platform.machine()

# A name in an archive, the contents, and whether it is a program.
Member = tuple[str, bytes, bool]


def version_of(tree: Path) -> str:
    return subprocess.check_output([tree / "bin/rosgate", "--version"], text=True).split()[1]


def glibc_of(tree: Path) -> tuple[int, int]:
    """The oldest glibc that runs everything but the DDS helper, which is the distribution's."""
    programs = [tree / "bin/rosgate", *(tree / "lib/rosgate").iterdir()]
    needs = (re.findall(rb"\0GLIBC_(\d+)\.(\d+)", path.read_bytes()) for path in programs)
    return max((int(major), int(minor)) for found in needs for major, minor in found)


def members_of(tree: Path) -> Iterator[Member]:
    for path in sorted(tree.rglob("*")):
        if path.is_file():
            yield str(path.relative_to(tree)), path.read_bytes(), bool(path.stat().st_mode & 0o100)


def write_zip(path: Path, members: list[Member]) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        for name, data, runs in members:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if runs else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return path


def pack_wheel(tree: Path, folder: Path) -> Path:
    """The program itself goes into the environment's bin/, so no Python runs when it starts."""
    version = version_of(tree)
    tag = "py3-none-manylinux_{}_{}_{}".format(*glibc_of(tree), MACHINE)
    data, info = f"rosgate-{version}.data", f"rosgate-{version}.dist-info"
    members = [
        (f"{data}/scripts/rosgate" if name == "bin/rosgate" else f"{data}/data/{name}", body, runs)
        for name, body, runs in members_of(tree)
    ]
    metadata = f"Metadata-Version: 2.1\nName: rosgate\nVersion: {version}\nSummary: {SUMMARY}\n"
    wheel = f"Wheel-Version: 1.0\nGenerator: rosgate\nRoot-Is-Purelib: false\nTag: {tag}\n"
    members.append((f"{info}/METADATA", f"{metadata}License: MIT\n".encode(), False))
    members.append((f"{info}/WHEEL", wheel.encode(), False))
    record = ""
    for name, body, _ in members:
        digest = base64.urlsafe_b64encode(hashlib.sha256(body).digest()).decode().rstrip("=")
        record += f'"{name}",sha256={digest},{len(body)}\n'
    members.append((f"{info}/RECORD", f"{record}{info}/RECORD,,\n".encode(), False))
    return write_zip(folder / f"rosgate-{version}-{tag}.whl", members)


def pack_bundle(tree: Path, folder: Path) -> Path:
    """The client asks its user for the settings. A robot is read-only until they say otherwise."""
    version = version_of(tree)
    manifest = json.loads((PROJECT / "packaging/mcpb-manifest.json").read_text())
    manifest |= {"version": version, "description": SUMMARY, "author": {"name": AUTHOR}}
    members = [("manifest.json", json.dumps(manifest, indent=2).encode(), False), *members_of(tree)]
    return write_zip(folder / f"rosgate-{version}-linux-{MACHINE}.mcpb", members)


def pack_deb(tree: Path, folder: Path) -> Path:
    version = version_of(tree)
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[MACHINE]
    path = folder / f"rosgate_{version}_{architecture}.deb"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        shutil.copytree(tree, root / "usr")
        (root / "DEBIAN").mkdir()
        (root / "DEBIAN/control").write_text(
            f"Package: rosgate\nVersion: {version}\nArchitecture: {architecture}\n"
            f"Maintainer: {AUTHOR}\nSection: science\nPriority: optional\n"
            "Depends: libc6 (>= {}.{})\n".format(*glibc_of(tree))
            + f"Description: {SUMMARY}\n"
        )
        command = ["dpkg-deb", "--root-owner-group", "-Zgzip", "--build", str(root), str(path)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """The hook of PEP 517. It needs what `make` needs."""
    with tempfile.TemporaryDirectory() as tree:
        subprocess.run(["make", "install", f"PREFIX={tree}", "DESTDIR="], cwd=PROJECT, check=True)
        return pack_wheel(Path(tree), Path(wheel_directory)).name


def main(tree: Path, folder: Path) -> None:
    for pack in (pack_wheel, pack_bundle, pack_deb):
        if pack is pack_deb and not shutil.which("dpkg-deb"):
            print("Made no .deb, as that needs dpkg-deb")
        else:
            print(f"Made {pack(tree, folder)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
