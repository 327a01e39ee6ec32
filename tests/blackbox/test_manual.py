"""The manual's examples show real output, and its pages lead to each other."""

import re
import shutil

import examples
import pytest
from harness import CHECKOUT, Mode
from test_options_spellings import VALUES

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])
MANUAL_PAGES = sorted(CHECKOUT.glob("man/*.scd"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES + MANUAL_PAGES if re.search(r"^\$ ", page.read_text(), re.M)],
    ids=lambda page: page.name,
)
def test_each_example_prints_what_the_page_shows(boxes, page):
    box = boxes(Mode("user", scratch="tmpfs"))
    assert box.call("git", "init").code == 0
    played = list(examples.play(box, page))
    assert len(played) == len(re.findall(r"^\s*\$ ", page.read_text(), re.M))
    for command, shown, printed in played:
        assert examples.is_shown_by(shown, printed), f"$ {command}\n{printed}"


def test_an_example_may_differ_only_in_what_is_unsteady():
    shown = "2 passed in 0.02s\n...\nnsrun:   pid 1208: sleep 600\nnsrun:     at a.py:5 in f\n"
    printed = "2 passed in 1.50s\na\nb\nnsrun:   pid 77: sleep 600\nnsrun:     at a.py:5 in f\n"
    assert examples.is_shown_by(shown, printed)
    for old, new in ("2 passed", "1 passed"), ("py:5", "py:6"), ("in f\n", "in f\nmore\n"):
        assert not examples.is_shown_by(shown, printed.replace(old, new))


def test_the_manual_shows_this_version(user):
    version = user.call("nsrun", "--version").out.split()[1]
    assert (CHECKOUT / "NEWS.md").read_text().startswith(f"# What is new in {version}\n")
    assert (CHECKOUT / "debian/changelog").read_text().startswith(f"nsrun ({version}) ")
    texts = "".join(page.read_text() for page in PAGES + MANUAL_PAGES)
    assert set(re.findall(r"\bnsrun(?:[-_ ]|\": \")(\d+\.\d+\.\d+)", texts)) == {version}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)


def test_the_readme_leads_to_every_page():
    readme = (CHECKOUT / "README.md").read_text()
    names = {str(page.relative_to(CHECKOUT)) for page in PAGES + MANUAL_PAGES} - {"README.md"}
    assert {name for name in names if f"]({name})" not in readme} == set()


def test_root_takes_the_keys_that_the_manual_says(boxes):
    """Each key alone, in a file of the checkout's owner."""
    box = boxes(Mode("root"))
    page = (CHECKOUT / "man/nsrun.conf.5.scd").read_text()

    def listed(heading):
        return set(
            re.findall(r"\*([a-z][\w-]+)\*", re.search(rf"^{heading}\n(\t.*\n)+", page, re.M)[0])
        )

    taken = (
        listed("Taken") | listed("Taken unless.*") | {key for key in VALUES if key.endswith("-ms")}
    )
    shutil.chown(box.work, "nobody")
    for key, (value, _) in VALUES.items():
        shutil.chown(box.write(".nsrun.conf", f"[defaults]\n{key} = {value}\n"), "nobody")
        # The bad base ends the run once the settings have been judged.
        err = box.run("--verbose", env={"TMPDIR": "/missing"}).err
        found = (
            f"\nnsrun: {key} = " in "\n" + err,
            f"not take {key} " in err,
            f"{key} is skipped" in err,
        )
        refused = key in listed("Refused.*")
        assert found == (key in taken, refused, key not in taken and not refused), err
