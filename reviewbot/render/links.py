"""Name a place, and link to it by commit."""

from urllib.parse import quote

from reviewbot.model import Place, Report


def label(place: Place) -> str:
    """`path:line`, which terminals and editors open."""
    if place.path is None:
        return (place.commit or "")[:9]
    path = f"{place.submodule}/{place.path}" if place.submodule else place.path
    lines = "-".join(str(number) for number in (place.line, place.end_line) if number)
    return f"{path}:{lines}" if lines else path


def version(report: Report, place: Place) -> str:
    """Says which version a file is from, unless it is the head's."""
    if place.path is None or place.commit in (None, report.head):
        return ""
    return " at the merge base" if place.commit == report.base else f" at {place.commit:.9}"


def permalink(report: Report, place: Place) -> str | None:
    foreign = place.submodule or place.repository_url
    repository = place.repository_url if foreign else report.repository_url
    commit = place.commit if foreign else place.commit or report.head
    if not repository or not commit:
        return None
    repository = quote(repository, safe=":/")
    if place.path is None:
        return f"{repository}/commit/{quote(commit)}"
    lines = "-".join(f"L{number}" for number in (place.line, place.end_line) if number)
    # GitHub shows rendered Markdown, which has no line anchors, unless asked for the source.
    anchor = "?plain=1" * place.path.endswith((".md", ".rst")) + f"#{lines}" if lines else ""
    path = quote(place.path, errors="surrogateescape")
    return f"{repository}/blob/{quote(commit)}/{path}{anchor}"
