"""An `osy` block is a whole program. A fragment is fenced as `csharp`."""

import re
from collections import Counter

import pytest

from osyflow import project
from osyflow.testing import reports, run_tests
from tests.docs.pages import PAGES, ROOT, blocks, prose

PROGRAMS = [
    pytest.param(block.text, id=f"{page.name}:{block.line}")
    for page in PAGES
    for block in blocks(page.read_text(encoding="utf-8"))
    if block.language == "osy"
]
assert PROGRAMS, "no programs found"


@pytest.mark.parametrize("text", PROGRAMS)
def test_a_program_compiles_and_passes_its_tests(text):
    results = list(run_tests(project.compile_sources({"app.osy": text}, tests=True)))
    assert [reports.describe(result.failure) for result in results if result.failure] == []
    assert len(results) == len(re.findall(r"\[Test\b", text))


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = Counter(re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{number}" if number else name for name, count in names.items() for number in range(count)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
                broken.append(link)
    assert broken == []
