"""Operate one control as a person would, and tell where that did not have the effect asked for."""

import re
import time
from contextlib import suppress
from typing import Any

from extras.toolsets.browser.scripts import OPERATING
from support.errors import Failure
from support.text import names, one_line, similar

# The inputs that are set as a whole, because keys go to their parts in the locale's order or do nothing.
PICKERS = {
    "date": "2024-03-15",
    "time": "14:30",
    "datetime-local": "2024-03-15T14:30",
    "month": "2024-03",
    "week": "2024-W11",
    "color": "#ff8800",
    "range": "50",
}
EXAMPLES = PICKERS | {"number": "12.5"}
DEFERRED_SECONDS = 0.05  # for a page's handler that waits for the next frame
# Characters that WebDriver would press as Tab, Backspace, an arrow and so on. A line break is meant as Enter.
COMMAND_KEYS = re.compile(r"([\x00-\x09\x0b-\x1f\x7f\ue000-\ue05d]+)")


def _run(driver: Any, function: str, *arguments: Any) -> Any:
    return driver.execute_script(f"{OPERATING}\nreturn {function}(...arguments);", *arguments)


def _call(element: Any, function: str, *arguments: Any) -> Any:
    return _run(element.parent, function, *arguments)


def showing(driver: Any, text: str) -> list[Any]:
    """The elements that read as this text."""
    return list(_run(driver, "showing", " ".join(text.split())))


def click(element: Any) -> None:
    from selenium.webdriver import ActionChains

    if _call(element, "isDisabled", element):
        _call(element, "leaveField")  # as the click would, and that may enable it
        time.sleep(DEFERRED_SECONDS)
        if _call(element, "isDisabled", element):
            raise Failure("That control is disabled, so a click does nothing.")
    if _call(element, "submits", element):
        _call(element, "watchForm", element)
    shows_through = _call(element, "approach", element)
    if shows_through == "label":  # the middle of a label, where the driver would click, may be a link
        _call(element, "tick", element)
    elif shows_through == "slot":  # the driver takes slotted text for something that covers the control
        ActionChains(element.parent).click(element).perform()
    else:
        element.click()


def check_form(element: Any) -> None:
    """Fail if a form's fields stopped the click or the Enter that the element has just had."""
    from selenium.common.exceptions import UnexpectedAlertPresentException

    with suppress(UnexpectedAlertPresentException):
        reasons = _call(element, "rejected")
        if reasons:
            raise Failure("\n".join(["The form was not sent.", *(one_line(reason, 200) for reason in reasons)]))


def fill(element: Any, text: str) -> str:
    """Replace a field's content. The result says what the field holds, if that is not the text."""
    kind = element.get_property("type")
    if kind == "file":
        raise Failure("The browser does not upload files.")
    if _call(element, "isDisabled", element):
        raise Failure("That field is disabled.")
    if element.tag_name == "select":
        _choose(element, text)
        return ""
    text = text.replace("\r\n", "\n")
    value = text.removesuffix("\n")
    _begin(element, kind, value)
    if kind in PICKERS:
        _call(element, "assign", element, value)
    else:
        _type(element, value)
    held = _finish(element, press_enter=value != text)
    if held is None or held.split() == value.split() or kind in PICKERS:
        return ""
    if kind == "password":
        return f"The field holds {len(held)} characters, which are not the text."
    return f'The field holds "{one_line(held, 200)}", not the text as given.'


def _choose(element: Any, text: str) -> None:
    """Pick a list's option by its text, or else by its value."""
    from selenium.webdriver.support.select import Select

    options = _call(element, "options", element)
    by_text = [index for index, label, _ in options if label.split() == text.split()]
    chosen = by_text or [index for index, _, value in options if value == text]
    if not chosen:
        labels = [one_line(label, 60) for _, label, _ in options]
        hint = similar(text, labels)
        raise Failure(f'The list offers no "{one_line(text, 60)}".{hint} It offers: {names(labels, 40) or "nothing"}.')
    option = Select(element).options[chosen[0]]
    if not option.is_selected():  # in a list that takes several, a click would take it out
        option.click()


def _begin(element: Any, kind: str, value: str) -> None:
    """Put the focus in a field that can take the value."""
    if not _call(element, "isWritable", element):
        raise Failure("That is read-only, or not a field for text. A checkbox or a button takes a click.")
    if kind in EXAMPLES:
        held = _call(element, "wouldHold", element, value)
        if value.lower() not in (held.lower(), f"{held.lower()}:00"):  # seconds of zero are left out
            raise Failure(f'The field is unchanged: it would hold "{held}". It takes a {kind} like {EXAMPLES[kind]}.')
    if not _call(element, "enter", element):
        raise Failure("The field does not take the focus. It may be hidden, or behind a dialog.")
    time.sleep(DEFERRED_SECONDS)
    _call(element, "enter", element)  # again, as a page may rewrite a field or move its caret just after the focus


def _press(element: Any, keys: str) -> None:
    from selenium.webdriver import ActionChains

    ActionChains(element.parent).send_keys(keys).perform()


def _type(element: Any, text: str) -> None:
    from selenium.webdriver import Keys

    if not text:
        _press(element, Keys.DELETE)  # Backspace in an empty field may remove the tag before it
    for piece in filter(None, COMMAND_KEYS.split(text)):
        if COMMAND_KEYS.match(piece):
            _call(element, "insert", piece)
        else:
            _press(element, piece.replace("\n", Keys.RETURN))


def _finish(element: Any, press_enter: bool) -> str | None:
    """Commit a field. The result is what it held then, unless the page has replaced it or opened a dialog."""
    from selenium.common.exceptions import WebDriverException
    from selenium.webdriver import Keys

    held = None
    gone = suppress(WebDriverException)  # while a page is being left, the driver has no one error for its elements
    with gone:
        _call(element, "watchForm" if press_enter else "commit", element)
        held = _call(element, "holds", element)  # before Enter, which may send the text and empty the field
    if press_enter:
        _press(element, Keys.RETURN)
        with gone:
            _call(element, "commit", element)
    return held
