"""What Python and scripts do with a key's name, judged by the lines that spell it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from reviewbot.errors import Unreadable
from reviewbot.lang.data.recipes import SCRIPT_SUFFIXES
from reviewbot.lang.layout import is_test_module
from reviewbot.lang.python.mentions import without_comment
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_MAX_LINE = 1_000  # characters that are looked at
_PROGRAMS = [f"*{suffix}" for suffix in (".py", *SCRIPT_SUFFIXES)]
# In these patterns, KEY is the name, and QUOTED is the name as a string or as the end of one.
_READ = r"QUOTED|\.KEY\b(?!=[^=])"  # an override sets it
_FROM_CONFIG = r"(?i)(cfg|conf|hparams|args|recipe)[\w.]*(\.KEY\b|[\[(,] ?QUOTED)|instantiate"
_ADDED = (
    r"\[QUOTED\]\s*\|?=(?!=)|(?<!\bself)\.KEY\s*=(?!=)|(setdefault|setattr|update|set)\(.*\bKEY\b"
    r"|\+[\w.]*\bKEY[=.]|--KEY\b|[\"'][\w.]*\bKEY=|^\s+KEY: [^=]+=.*[^,\s]$"
)
_IN_A_DICT = r"QUOTED\s*:(?!.*\bKEY\b)"
_DECLARED = r"^\s+KEY(: .*[^,\s]| = .*)$|\bdef KEY\("
_REMOVED = r"\b(pop|del|delattr|not in|exclude|ignore|skip|remove|drop)\w*\b.*\bKEY\b"
_COMPARED = r"(!=|==|\bin\b).*QUOTED|^\s*(\w+ = [\[({])?([\"']\w+[\"'],\s*)*QUOTED[\])},]"
_SETTINGS_CLASS = re.compile(r"^class \w*(Config|Args|Arguments|Settings)\b", re.MULTILINE)


class Uses:
    """Tests do not count, since they neither supply a run's keys nor read them."""

    def __init__(self, snapshot: Snapshot, names: Collection[str]) -> None:
        self._snapshot = snapshot
        self._hits: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for name, paths in search(snapshot, names, _PROGRAMS).by_term.items():
            self._hits[name] = {p: lines for p, lines in paths.items() if not is_test_module(p)}

    def files(self, name: str, pattern: str = "KEY") -> Iterator[str]:
        """Those with a line that matches."""
        pattern = pattern.replace("QUOTED", r"""["'](?:[\w.]+\.)?KEY["']""")
        wanted = re.compile(pattern.replace("KEY", re.escape(name)))
        for path, numbers in self._hits[name].items():
            with suppress(Unreadable):
                lines = self._snapshot.lines(path)
                if any(
                    wanted.search(without_comment(lines[at - 1][:_MAX_LINE]).rstrip())
                    for at in numbers
                ):
                    yield path

    def is_mentioned(self, name: str) -> bool:
        return any(self.files(name))

    def is_read(self, name: str) -> bool:
        return any(self.files(name, _READ))

    def is_read_from_config(self, name: str) -> bool:
        return any(self.files(name, _FROM_CONFIG))

    def is_called(self, name: str) -> bool:
        return any(self.files(name, r"= *([\w.]+\.)?KEY\("))

    def is_optional(self, name: str) -> bool:
        """Whether some code allows for its absence."""
        return any(self.files(name, r"\.get\(QUOTED|(has|get)attr\(.*QUOTED|QUOTED (not )?in "))

    def is_added(self, name: str) -> bool:
        """Whether something may put it into a config at run time, as a field's default does."""
        return any(self.files(name, f"{_ADDED}|{_IN_A_DICT}"))

    def is_supplied(self, name: str, as_attribute: bool) -> bool:
        return self.is_added(name) or (as_attribute and self._is_attribute(name))

    def _is_attribute(self, name: str) -> bool:
        """Whether some class has it, so that an object which has it need not come from YAML."""
        setting = self.files(name, r"\bself\.KEY\b[^=]*=(?!=)(?!.*[.\"']KEY\b)")
        return any(self.files(name, _DECLARED)) or any(
            _SETTINGS_CLASS.search(self._snapshot.text(path)) for path in setting
        )

    def is_removed(self, name: str) -> bool:
        """Whether something may take it out of a section before the rest is passed on."""
        return any(self.files(name, f"{_REMOVED}|{_COMPARED}"))

    def is_passed(self, name: str, near: str) -> bool:
        """Whether a file that matches `near` may give it as a keyword."""
        passing = self.files(name, r"\bKEY=|QUOTED")
        return any(re.search(near, self._snapshot.text(path)) for path in passing)
