"""Read pytest's JUnit XML for one test file."""

from typing import Literal, NamedTuple
from xml.etree import ElementTree

from reviewbot.runs.plan import Result, RunFailed

FILE = "junit.xml"
COLLECTION = "(collection)"


class TestCase(NamedTuple):
    name: str  # without its module, so that it is the same after a rename
    status: Literal["passed", "failed", "skipped"]
    message: str
    traceback: str
    owner: str = ""  # its dotted module and classes; empty for a collection
    in_body: bool = False  # the test itself failed, and not its collection or a fixture


def read_cases(result: Result, module: str) -> list[TestCase]:
    if FILE not in result.files:
        raise RunFailed("pytest wrote no JUnit XML", result.log_tail)
    text = result.files[FILE].decode(errors="replace")
    try:
        if "<!DOCTYPE" in text:  # entities can expand without bound
            raise ElementTree.ParseError("it declares a document type")
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise RunFailed(f"its JUnit XML is malformed: {error}") from None
    elements = list(root.iter("testcase"))
    if not all(element.get("name") for element in elements):  # as `pytest.exit` leaves it
        raise RunFailed("pytest stopped in the middle of a test", result.log_tail)
    cases = [_case(element, module) for element in elements]
    if result.status == 1 and all(case.status != "failed" for case in cases):
        raise RunFailed("pytest failed, though no test did", result.log_tail)
    return cases


def _case(element: ElementTree.Element, module: str) -> TestCase:
    owner = element.get("classname", "")
    classes = f".{owner}.".rpartition(f".{module}.")[2].strip(".").split(".")
    name = "::".join(filter(None, [*classes, element.get("name", "")])) if owner else COLLECTION
    for problem in (*element.findall("failure"), *element.findall("error")):
        traceback = problem.text or ""
        # A failed collection has the real error only in its traceback, on pytest's `E` lines.
        raised = [line[1:].strip() for line in traceback.splitlines() if line.startswith("E ")]
        message = raised[-1] if raised and not owner else problem.get("message", "")
        return TestCase(name, "failed", message, traceback, owner, problem.tag == "failure")
    if (skipped := element.find("skipped")) is not None:
        return TestCase(name, "skipped", skipped.get("message", ""), "", owner)
    return TestCase(name, "passed", "", "", owner)
