"""Writes the bundle of a build: `pack.py BUILD_FOLDER BUNDLE_FOLDER`.

The archive, which `start` unpacks and where the tests run, holds:

    tests.json                 the tests, as CTest would run them
    programs/, bin/            the programs, and a copy of `launch` for each
    lib/, libstdc++/, glibc/   their libraries; the last two only for a host with older ones
    tests/data/, bench/        as in the checkout
"""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

MOST_MEBIBYTES = 55
HERE = Path(os.path.abspath(__file__)).parent
SOURCE = HERE.parent
PROGRAMS = ("systole", "systole-lm", "systole_bench", "systole_check")
# A plugin may ask for any part of glibc, and all parts must be of one version.
GLIBC = "libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libutil.so.1 libresolv.so.2"
LIBSTDCXX = "libstdc++.so.6 libgcc_s.so.1"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def variables_of(test: dict[str, Any]) -> dict[str, str]:
    """All but the build's CPU plugin: the host chooses the plugin."""
    properties = {each["name"]: each["value"] for each in test.get("properties", [])}
    changes = properties.get("ENVIRONMENT_MODIFICATION", [])
    settings = properties.get("ENVIRONMENT", []) + [c.replace("=set:", "=", 1) for c in changes]
    variables = dict(setting.split("=", 1) for setting in settings)
    variables.pop("SYSTOLE_CPU_PLUGIN", None)
    return variables


def list_tests(build: Path) -> list[dict[str, Any]]:
    excluded = re.sub("#.*", "", (HERE / "excluded.txt").read_text()).split()
    tests = []
    for test in json.loads(output_of("ctest", "--test-dir", build, "--show-only=json-v1"))["tests"]:
        if "command" not in test:
            sys.exit(f"pack.py: the program of {test['name']} has not been built")
        program, *arguments = test["command"]
        filters = [word.split("=", 1)[1] for word in arguments if word.startswith("--gtest_filter")]
        name = filters[0] if filters else test["name"]
        if Path(program).resolve().parent != (build / "bin").resolve() or "DISABLED_" in name:
            continue
        if any(fnmatchcase(name, each) or fnmatchcase(name, f"{each}.*") for each in excluded):
            continue
        # The host runs the same tests on its own device.
        if test["name"].startswith("Emulated."):
            continue
        entry = {"name": name, "program": Path(program).name, "is_google_test": bool(filters)}
        tests.append(entry | {"variables": variables_of(test)})
    return tests


def relative_paths(build: Path) -> dict[str, str]:
    """For each folder whose path is compiled into the tests, where it lies in the archive."""
    cache = (build / "CMakeCache.txt").read_text()
    source, binary = (
        re.findall(rf"^Systole_{kind}_DIR:STATIC=(.*)", cache, re.MULTILINE)[0]
        for kind in ("SOURCE", "BINARY")
    )
    return {
        f"{source}/tests/data": "tests/data",
        f"{source}/tests/lift/../data": "tests/data",
        f"{binary}/bin": "bin",
        f"{binary}/tests/libnot_a_plugin.so": "tests/libnot_a_plugin.so",
    }


def relocate(program: Path, paths: dict[str, str]) -> None:
    """Slashes pad each new path to the old one's length, so nothing in the file moves."""
    content = program.read_bytes()
    for old, new in paths.items():
        absolute = os.fsencode(old)
        content = content.replace(absolute, b"." + new.encode().rjust(len(absolute) - 1, b"/"))
    program.write_bytes(content)


def copy(file: Path, to: Path) -> Path:
    to.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(file, to))


def libraries_of(programs: list[Path]) -> dict[str, Path]:
    listing = output_of("ldd", *programs)
    libraries = {name: Path(path) for name, path in re.findall(r"(\S+) => (/.*) \(0x", listing)}
    libraries["ld.so"] = Path(re.findall(r"\t(/\S*/ld-\S*) \(0x", listing)[0])
    return libraries | {name: libraries["libc.so.6"].with_name(name) for name in GLIBC.split()}


def copy_licence(library: Path, root: Path) -> None:
    """dpkg knows a file by its path either with /usr or without."""
    if shutil.which("dpkg-query"):
        search = ["dpkg-query", "--search", "*" + str(library.resolve()).removeprefix("/usr")]
        package = subprocess.run(search, capture_output=True, text=True).stdout.split(":")[0]
        if package and (licence := Path("/usr/share/doc", package, "copyright")).exists():
            copy(licence, root / "licences" / package)


def lay_out(build: Path, root: Path) -> int:
    """Returns the number of tests."""
    tests = list_tests(build)
    (root / "tests.json").write_text(json.dumps(tests))
    programs = [build / "bin" / name for name in {*PROGRAMS, *(t["program"] for t in tests)}]
    for program in programs:
        packed = copy(program, root / "programs" / program.name)
        subprocess.run(["strip", packed], check=True)
        relocate(packed, relative_paths(build))
        copy(HERE / "launch", root / "bin" / program.name)
    folders = dict.fromkeys([*GLIBC.split(), "ld.so"], "glibc")
    folders |= dict.fromkeys(LIBSTDCXX.split(), "libstdc++")
    for name, library in libraries_of(programs).items():
        copy(library, root / folders.get(name, "lib") / name)
        copy_licence(library, root)
    copy(SOURCE / "LICENSE", root / "licences/systole")
    copy(build / "lib/systole/libscipy_openblas.so", root / "lib/systole/libscipy_openblas.so")
    copy(build / "lib/systole/LICENSE.openblas", root / "licences/openblas")
    copy(build / "tests/libnot_a_plugin.so", root / "tests/libnot_a_plugin.so")
    for name in ("fetch", "wheels.txt"):
        copy(SOURCE / "scripts" / name, root / "libexec/systole" / name)
    shutil.copytree(SOURCE / "tests/data", root / "tests/data")
    for script in (SOURCE / "bench").rglob("*.py"):
        copy(script, root / script.relative_to(SOURCE))
    return len(tests)


def main() -> None:
    build, bundle = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory(dir=build) as work:
        root, new = Path(work, "root"), Path(work, "bundle")
        root.mkdir()
        count = lay_out(build, root)
        for command in ("check", "bench"):
            copy(HERE / "start", new / command)
        manual = (SOURCE / "docs/bundle.md").read_text()
        (new / "README.md").write_text(f"{manual}\nThis one is for {platform.machine()}.\n")
        # Every host has gzip. Naming the folder itself would change the mode of the target.
        names = sorted(os.listdir(root))
        subprocess.run(["tar", "-czf", new / "files.tar.gz", "-C", root, *names], check=True)
        size = sum(file.stat().st_size for file in new.iterdir()) / 2**20
        shutil.rmtree(bundle, ignore_errors=True)
        if size > MOST_MEBIBYTES:
            sys.exit(f"pack.py: the bundle takes {size:.1f} MiB, and may take {MOST_MEBIBYTES}")
        shutil.move(new, bundle)
    print(f"{bundle} has {count} tests and the benchmark, in {size:.1f} MiB")


if __name__ == "__main__":
    main()
