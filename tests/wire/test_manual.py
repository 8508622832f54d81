"""The manual's examples run as shown on the demo robot, and its links lead somewhere."""

import glob
import re
import shlex

import pytest
from support.client import REPO, run

TUTORIALS = ["docs/getting-started.md", "docs/examples.md"]
PAGES = [*sorted(REPO.glob("*.md")), *sorted(REPO.glob("docs/*.md")), REPO / "tests/README.md"]
# Added to an example's policy, so that a loaded machine does not end its drive.
PATIENT = "max_round_trip: 5\nvelocity_hold: 30\n"


def sections():
    """The commands of one section share a directory, and no section needs another."""
    for page in TUTORIALS:
        for section in (REPO / page).read_text().split("\n## "):
            if "```console" in section:
                yield pytest.param(section, id=section.splitlines()[0])


def commands(section):
    """Each command of the `console` blocks, as its words and the output shown under it."""
    for block in re.findall(r"```console\n(.*?)```", section, re.S):
        for entry in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.M)[1:]:
            line, _, shown = entry.partition("\n")
            yield shlex.split(line), shown


def wording(text):
    """What stays from run to run: no numbers, no plurals that follow them, and no layout."""
    text = re.sub(r"\b(error|warning)s\b", r"\1", text)
    return re.sub(r"\s", "", re.sub(r"-?\d+(\.\d+)?", "#", text))


@pytest.mark.parametrize("section", list(sections()))
def test_an_example_prints_what_the_manual_shows(section, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, policy in re.findall(r"```yaml\n# (\S+)\n(.*?)```", section, re.S):
        (tmp_path / name).write_text(policy + PATIENT)
    for (program, *words), shown in commands(section):
        assert program == "rosgate" and shown
        assert {"--demo", "--bag"} & set(words), "an example must reach no real robot"
        result = run(*(glob.glob(word)[0] if "*" in word else word for word in words))
        printed = result.stderr + result.stdout
        for piece in re.split(r"\n|\.\.\.", shown):
            assert wording(piece) in wording(printed), f"{words}: {piece!r} is not in\n{printed}"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_links_every_page():
    linked = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
            if page == REPO / "README.md":
                linked.add(target)
    assert set(PAGES) - linked == {REPO / "README.md"}
