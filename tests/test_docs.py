import re
from pathlib import Path

from docs.generate import pages
from gate.feel.functions import BUILTINS

ROOT = Path(__file__).parent.parent


def test_the_generated_pages_are_current_and_whole():
    for path, text in pages().items():
        assert path.read_text("utf-8") == text, "run `make docs`"
    assert [
        name for name in BUILTINS if f"`{name}(" not in (ROOT / "docs/feel.md").read_text("utf-8")
    ] == []


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(
            r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
                ]
