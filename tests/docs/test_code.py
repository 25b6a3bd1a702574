"""Compiles the code in the manual, as cells of a notebook, and runs what has a listing."""

import itertools
import os
import re
import tempfile
import textwrap
import unittest
from pathlib import Path
from unittest import mock

from systole_cells.host import Outputs
from systole_cells.parts import parts_of
from systole_cells.program import Cell, source_of
from systole_cells.session import Session
from systole_cells.toolchain import Toolchain

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
ARCHITECTURE = ROOT / "docs/architecture.md"
PARTS = re.split(r"^== (.*)$", (ROOT / "tests/docs/context.txt").read_text(), flags=re.MULTILINE)
CONTEXT = dict(zip(PARTS[1::2], PARTS[2::2], strict=True))


def blocks(page, language):
    """Each is moved down to its line in the page."""
    text = page.read_text()
    return [
        "\n" * text.count("\n", 0, found.start(1)) + textwrap.dedent(found[1])
        for found in re.finditer(rf"```{language}\n(.*?) *```", text, re.DOTALL)
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def abridged(module):
    """StableHLO without the attributes and the types of its operations."""
    return re.sub(r'^( +(?:%\d+ = )?"[^)]*\)).*', r"\1", module, flags=re.MULTILINE)


class Manual(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.tools = Toolchain(Path(folder.name))

    def test_the_cpp_compiles(self):
        numbers = itertools.count(1)
        text = ""
        for page in PAGES:
            if page != TUTORIAL and (own := blocks(page, "cpp")):
                sources = [
                    ("context", CONTEXT[name]) for name in ("all", page.name) if name in CONTEXT
                ]
                sources += [(str(page), block) for block in own]
                text += source_of(
                    [
                        Cell(label, {next(numbers): part for part in parts_of(source)})
                        for label, source in sources
                    ]
                )
        self.assertIn("README.md", text)
        flags = ["-fsyntax-only", "-w", *self.tools.includes, f"-I{ROOT}/src"]
        self.tools.run([*self.tools.compiler, *flags, self.tools.write("pages.cpp", text)])

    def test_the_c_compiles(self):
        found = [block for page in PAGES for block in blocks(page, "c")]
        self.assertTrue(found)
        text = CONTEXT["c-api.md"] + "".join(
            f"void f{i}(void) {{{block}}}" for i, block in enumerate(found)
        )
        flags = ["-x", "c", "-std=c99", "-fsyntax-only", "-Werror", *self.tools.includes]
        self.tools.run([*self.tools.compiler[:-1], *flags, self.tools.write("pages.c", text)])

    def test_the_tutorial_prints_what_it_says(self):
        if not (self.tools.prefix / "libexec/systole/systole-lift").exists():
            self.skipTest("this build has no lifter")
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.tools.folder)
        printed = []
        session = Session(Outputs(printed.append, print, print))
        self.addCleanup(session.close)
        code = blocks(TUTORIAL, "cpp")
        (plain,) = [block for block in code if "// physics.cpp" in block]
        session.run(plain, "physics.cpp", lift=["range"])
        session.run("".join(block for block in code if block != plain), "main.cpp")
        self.assertEqual(
            "".join(printed), "".join(block.lstrip("\n") for block in blocks(TUTORIAL, "text"))
        )

    def test_the_architecture_lists_what_is_dumped(self):
        dump = self.tools.folder / "dump"
        with mock.patch.dict(os.environ, SYSTOLE_DUMP_DIR=str(dump), SYSTOLE_PLATFORM="cpu"):
            session = Session(Outputs(print, print, print))
            self.addCleanup(session.close)
            session.run("namespace sy = systole;" + blocks(ARCHITECTURE, "cpp")[0], "main.cpp")
        names = re.findall(r"`(program-\d+/[^`]*)`", ARCHITECTURE.read_text())
        self.assertTrue(names)
        for name, listing in zip(names, blocks(ARCHITECTURE, "text"), strict=True):
            self.assertEqual(listing.lstrip("\n"), abridged((dump / name).read_text()))

    def test_the_architecture_names_every_pass(self):
        source = (ROOT / "src/compile/pipeline.cpp").read_text()
        passes = set(re.findall(r'\{"(\w+)", run', source))
        section = re.search(r"^## Passes$.*?^## ", ARCHITECTURE.read_text(), re.M | re.S)[0]
        cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
        self.assertEqual(set(re.findall(r"`(\w+)`", cells)), passes)

    def test_the_links_lead_somewhere(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page}: {path}")
                self.assertTrue(not anchor or anchor in anchors(target), f"{page}: {path}#{anchor}")
