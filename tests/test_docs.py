import re
import runpy

from support import ROOT

GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))


def test_the_generated_pages_are_current():
    for name, page in GENERATOR["PAGES"].items():
        assert (ROOT / "docs" / name).read_text() == page(), "run docs/generate.py"


def test_no_two_signatures_share_an_id():
    ids = [signature.id for signature in GENERATOR["all_signatures"]()]
    assert len(ids) == len(set(ids)) > 50


def test_every_link_leads_to_a_file():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
