"""The JavaScript that runs in the page."""

from pathlib import Path


def _join(*names: str) -> str:
    return "".join(Path(__file__).with_name(name).read_text() for name in names)


SURVEY = _join("built_in.js", "survey.js")
OPERATING = _join("built_in.js", "operating.js")
SETTLE = _join("settle.js")
RESPONSE = "return [location.href, performance.getEntriesByType('navigation')[0]?.responseStatus ?? 0]"
