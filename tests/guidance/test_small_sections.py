"""Which lines of a long document a small model rewrites."""

import pytest

from extras.guidance.small.editing import parts
from extras.guidance.small.editing.documents import changelogs

TALK = "".join(f"The installation of version {n} is in the changelog, with its usage.\n\n" for n in range(60))
ENTRIES = "".join(f"- 1.{n} Mend a fault.\n" for n in range(90, 0, -1))
INSTALLING = "Use pip.\n\n```sh\n# Usage\npip install shop\n```\n\n"


def markdown(title, rank=2):
    return f"{'#' * rank} {title}\n\n"


def underlined(title, rank=2):
    return f"{title}\n{'=-~'[rank - 1] * len(title)}\n\n"


def chosen(heading, task):
    sections = [
        heading("Shop", 1) + TALK,
        heading("Installation") + INSTALLING + heading("From *source*", 3) + "Clone it.\n\n",
        heading("Usage") + TALK + "Zebras cost extra.\n\n" + TALK,
        heading("Changelog") + ENTRIES,
    ]
    return parts.to_rewrite("README.md", "".join(sections), "Add a line.", task, 5000).text


@pytest.mark.parametrize("heading", [markdown, underlined])
class TestSections:
    def test_a_short_section_comes_whole_with_its_subsections(self, heading):
        text = chosen(heading, "In the installation section, mention version 7.")
        assert text.startswith(heading("Installation")) and text.rstrip().endswith("Clone it.")

    def test_a_subsection_can_be_named(self, heading):
        assert chosen(heading, 'Mention git under "From source".') == heading("From *source*", 3) + "Clone it.\n\n"

    def test_a_long_section_is_searched_by_words(self, heading):
        assert "Zebras cost extra." in chosen(heading, "In the Usage section, say that zebras are free.")

    def test_a_changelog_is_shown_from_its_top_with_some_entries(self, heading):
        assert chosen(heading, "Add version 1.91 to the changelog.").startswith(heading("Changelog") + ENTRIES[:44])

    @pytest.mark.parametrize(
        "task", ["Say that zebras need no installation.", "Add a new installation section on zebras."]
    )
    def test_a_mere_word_names_no_section(self, heading, task):
        assert "Zebras cost extra." in chosen(heading, task)


@pytest.mark.parametrize(("path", "top"), [("README.rst", "1.0 is old.\n\nChangelog\n---------\n\n"), ("NEWS", "")])
def test_a_new_version_goes_to_the_top_of_a_list(path, top):
    new = "- 1.91 Add zebras.\n"
    after = top + ENTRIES.replace("- 1.87 ", f"{new}- 1.87 ")
    assert changelogs.in_order(path, top + ENTRIES, after, "Add 1.91.") == top + new + ENTRIES


@pytest.mark.parametrize(("path", "top"), [("README.md", "## Plans\n\n"), ("CHANGELOG.md", "## 0.2\n\n## 0.1\n\n")])
def test_other_lists_of_numbers_keep_their_order(path, top):
    after = f"{top}{ENTRIES}- 1.91 Add zebras.\n"
    assert changelogs.in_order(path, top + ENTRIES, after, "Add 1.91.") == after


def test_a_comment_in_settings_is_no_heading():
    settings = "# database\nport: 1\n\n# others\n" + "flag: true\n\n" * 900 + "pool_size: 5\n"
    assert "pool_size" in parts.to_rewrite("app.yaml", settings, "Raise pool_size of the database.", "", 5000).text
