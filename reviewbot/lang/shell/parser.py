"""Text to syntax tree, by recursive descent."""

import re
from functools import lru_cache

from reviewbot.errors import PastLimit, Unreadable
from reviewbot.lang.shell import syntax
from reviewbot.lang.shell.syntax import Block, Literal, Node, Parameter, Substitution, Word
from reviewbot.lang.shell.text import Site, Text, cut, from_line, replaced

MAX_CHARACTERS = 500_000
_END = r"(?=[\s;&|()<>`]|$)"
_BLANK = re.compile(r"(?:[ \t]+|\\\n)*(?:#[^\n]*)?")
_CLOSER = re.compile(rf"\)|;;|;&|(?:then|elif|else|fi|do|done|esac|\}}){_END}|\Z")
_OPENER = re.compile(rf"\(\(?|(?:if|for|select|while|until|case|function|\{{|\[\[){_END}")
_FUNCTION = re.compile(r"([\w:.-]+)[ \t]*\([ \t]*\)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[[^\]\n]{0,1000}\])?(\+?)=")
_REDIRECTION = re.compile(r"(?:\d*|\{\w+\})(<<<|<<-?|[<>]&|>>|>\||<>|[<>](?!\())|&>>?")
_PARAMETER = re.compile(r"([#!](?!\}))?(\w+|[-@*#?$!])(?:\[([^\]]{0,1000})\])?(:?[-=+?]|##?|%%?)?")
_DECLARERS = {(Literal(n, False),) for n in ("export", "local", "declare", "readonly", "typeset")}
_SEPARATORS = " \t\n;&|()<>"
_compiled = lru_cache(maxsize=256)(re.compile)  # whose own cache is several times slower


def parse(path: str, text: str, first_line: int = 1) -> Block:
    """`first_line` says where plain text starts, for a script held in another kind of file."""
    if len(text) > MAX_CHARACTERS:
        raise PastLimit(path, f"it has over {MAX_CHARACTERS:,} characters of shell commands")
    try:
        if isinstance(text, Text) and text.marks:
            return _Parser(path, text, first_line).script()
        return _parse_plain(path, text, first_line)
    except RecursionError:
        raise PastLimit(path, "its shell commands nest too deeply to parse") from None


def here_word(here: syntax.HereDocument) -> Word:
    """Only few are of use, so they are parsed when asked for."""
    if not (here.is_expanded and isinstance(here.text, Text)):
        return (Literal(here.text, True),)
    try:
        text = replaced('"', lambda _: '\\"', here.text)
        return _Parser(text.site.path, text, text.site.line).word("", quoted=True)
    except Unreadable:
        return (Parameter("", True),)


@lru_cache(maxsize=1024)  # many scripts source the same few
def _parse_plain(path: str, text: str, first_line: int) -> Block:
    return _Parser(path, from_line(text, path, first_line), first_line).script()


class _Parser:
    def __init__(self, path: str, text: Text, first_line: int) -> None:
        self.path, self.text, self.first_line = path, text, first_line
        self.at = 0
        self.here_documents: list[syntax.HereDocument] = []  # those that follow this line

    def script(self) -> Block:
        block = self.block()
        if self.at < len(self.text):
            raise self.error()
        return block

    def line(self) -> int:
        site = self.text.site_at(self.at)
        return site.line if site.path == self.path else self.first_line

    def group(self, found: re.Match[str], number: int = 0) -> Text:
        return cut(self.text, *found.span(number))

    def error(self) -> Unreadable:
        return Unreadable(self.path, f"its shell syntax at line {self.line()} is not understood")

    def match(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if found := _compiled(pattern).match(self.text, self.at):
            self.at = found.end()
        return found

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        self.match(_BLANK)
        return self.match(pattern)

    def expect(self, pattern: str) -> re.Match[str]:
        self.skip_lines()
        if found := self.take(pattern):
            return found
        raise self.error()

    def skip_lines(self) -> None:
        while self.take("\n"):
            for here in self.here_documents:
                end = rf"^\t*{re.escape(here.delimiter)}(?:\n|(?=\))|\Z)"
                if body := self.match(rf"(?ms)(.*?)\n?(?:{end}|\Z)"):
                    here.text = self.group(body, 1)
            self.here_documents.clear()

    def block(self) -> Block:
        nodes: list[Node] = []
        self.skip_lines()
        while not _CLOSER.match(self.text, self.at):
            node = self.pipeline()
            while operator := self.take(r"&&|\|\|"):
                self.skip_lines()
                node = syntax.Chain(node, operator[0], self.pipeline())
            nodes.append(syntax.Group((node,), True) if self.take("&") else node)
            self.take(";(?![;&])")
            self.skip_lines()
        return tuple(nodes)

    def pipeline(self) -> Node:
        self.take(r"time[ \t]+(?=[({])")
        if self.take(r"!(?=\s)"):
            return syntax.Not(self.pipeline())
        stages = [self.command()]
        while self.take(r"\|(?!\|)&?"):
            self.skip_lines()
            stages.append(self.command())
        if len(stages) == 1:
            return stages[0]
        return syntax.Group(tuple(syntax.Group((stage,), True) for stage in stages), False)

    def command(self) -> Node:
        if opener := self.take(_OPENER):
            node = self.compound(opener[0])
            while self.redirection():
                pass
            return node
        if function := self.take(_FUNCTION):
            self.skip_lines()
            return syntax.Function(function[1], self.command())
        return self.simple()

    def compound(self, opener: str) -> Node:
        line = self.line()
        if opener in ("(", "{"):
            body = self.block()
            self.expect(r"[)}]")
            return syntax.Group(body, opener == "(")
        if opener == "((":
            self.skip_parentheses(2)
            return syntax.Simple(line, (), ((Literal("((", True),),))
        if opener == "[[":
            words: list[Word] = [(Literal("[[", True),)]
            self.skip_lines()
            while not self.take(rf"\]\]{_END}"):
                words.append(self.required_word(" \t\n"))
                self.skip_lines()
            return syntax.Simple(line, (), tuple(words))
        if opener == "function":
            name = self.expect(r"([\w:.-]+)(?:[ \t]*\([ \t]*\))?")[1]
            self.skip_lines()
            return syntax.Function(name, self.command())
        if opener == "if":
            return self.if_clause()
        if opener == "case":
            return self.case_clause()
        if opener in ("while", "until"):
            condition = self.block()
            if opener == "until":
                condition = (syntax.Not(syntax.Group(condition, False)),)
            return syntax.While(condition, self.loop_body())
        if self.take(r"\(\("):
            self.skip_parentheses(2)
            return syntax.For("", ((Parameter("", True),),), self.loop_body())
        name = self.expect(r"\w+")[0]
        items = self.words() if self.take(rf"in{_END}") else ((Parameter("@", True),),)
        return syntax.For(name, items, self.loop_body())

    def if_clause(self) -> Node:
        condition = self.block()
        self.expect("then")
        then = self.block()
        closer = self.expect("elif|else|fi")[0]
        if closer == "elif":
            return syntax.If(condition, then, (self.if_clause(),))
        otherwise: Block = ()
        if closer == "else":
            otherwise = self.block()
            self.expect("fi")
        return syntax.If(condition, then, otherwise)

    def case_clause(self) -> Node:
        subject = self.required_word()
        self.expect("in")
        self.skip_lines()
        arms = []
        while not self.take(rf"esac{_END}"):
            self.take(r"\(")
            patterns = [self.required_word()]
            while self.take(r"\|"):
                patterns.append(self.required_word())
            self.expect(r"\)")
            arms.append((tuple(patterns), self.block()))
            self.take(";;&?|;&")
            self.skip_lines()
        return syntax.Case(subject, tuple(arms))

    def loop_body(self) -> Block:
        self.take(";")
        self.expect("do")
        body = self.block()
        self.expect("done")
        return body

    def simple(self) -> Node:
        line, start, earlier = self.line(), self.at, self.here_documents[-1:]
        assignments: list[syntax.Assignment] = []
        words: list[Word] = []
        while True:
            if self.redirection():
                continue
            if (not words or words[0] in _DECLARERS) and (target := self.take(_ASSIGNMENT)):
                assignments.append(self.assignment(target))
            elif word := self.word():
                words.append(word)
            elif self.at == start:
                raise self.error()
            else:
                here = next((h for h in self.here_documents[-1:] if h not in earlier), None)
                return syntax.Simple(line, tuple(assignments), tuple(words), here)

    def assignment(self, target: re.Match[str]) -> syntax.Assignment:
        name, index, plus = target.groups()
        if not self.match(r"\("):
            value = self.word()
            known = (Parameter("", True),) if index else value
            return syntax.Assignment(name, (known,), False, bool(plus))
        items: list[Word] = []
        self.skip_lines()
        while not self.take(r"\)"):
            items.append(self.required_word())
            self.skip_lines()
        return syntax.Assignment(name, tuple(items), True, bool(plus))

    def redirection(self) -> bool:
        if not (operator := self.take(_REDIRECTION)):
            return False
        target = self.required_word()
        if operator[1] in ("<<", "<<-"):
            delimiter = "".join(part.text for part in target if isinstance(part, Literal))
            is_expanded = not any(part.quoted for part in target)
            self.here_documents.append(syntax.HereDocument(delimiter, is_expanded))
        return True

    def words(self) -> tuple[Word, ...]:
        words = []
        while self.match(_BLANK) and (word := self.word()):
            words.append(word)
        return tuple(words)

    def required_word(self, stops: str = _SEPARATORS) -> Word:
        self.match(_BLANK)
        if word := self.word(stops):
            return word
        raise self.error()

    def word(self, stops: str = _SEPARATORS, quoted: bool = False) -> Word:
        parts: list[Literal | Parameter | Substitution] = []
        special = re.escape(stops) + r'\\$`"' + ("" if quoted else "'")
        plain = re.compile(f"[^{special}]+")
        while self.at < len(self.text):
            if text := self.match(plain):
                parts.append(Literal(self.group(text), quoted))
            elif not quoted and self.match(r"(?:[<>]|(?<=[?*+@!]))\("):
                self.skip_parentheses(1)  # a process substitution, or an extended pattern
                parts.append(Parameter("", True))
            elif self.text[self.at] in stops:
                break
            elif escape := self.match(r"(?s)\\(.?)"):
                if escape[1] != "\n":
                    kept = quoted and escape[1] not in '$`"\\'
                    parts.append(Literal(self.group(escape, 0 if kept else 1), True))
            elif not quoted and (text := self.match(r"'([^']*)'|\$'((?:[^'\\]|\\.)*)'")):
                parts.append(Literal(self.group(text, text.lastindex or 0), True))
            elif self.match('"'):
                parts += self.word('"', True) or (Literal("", True),)
                if not self.match('"'):
                    raise self.error()
            else:
                parts.append(self.expansion(quoted, self.text.site_at(self.at)))
        return tuple(parts)

    def expansion(self, quoted: bool, site: Site) -> Literal | Parameter | Substitution:
        if text := self.match(r"(?s)`((?:[^`\\]|\\.)*)`"):
            inner = replaced(r"\\([`$\\])", lambda escape: escape[1], self.group(text, 1))
            return Substitution(parse(self.path, inner, self.line()), quoted, site)
        if self.match(r"\$\(\("):
            self.skip_parentheses(2)
            return Parameter("", quoted, site=site)
        if self.match(r"\$\("):
            body = self.block()
            self.expect(r"\)")
            return Substitution(body, quoted, site)
        if self.match(r"\$\{"):
            head = self.match(_PARAMETER)
            is_pattern = head and (head[4] or "")[:1] in ("#", "%")  # outer quotes leave it one
            operand = self.word("}", quoted and not is_pattern)
            if not self.match(r"\}"):
                raise self.error()
            if not head or head[1] == "!" or (operand and not head[4]):
                return Parameter("", quoted, site=site)
            operator = "length" if head[1] else head[4] or ""
            return Parameter(head[2], quoted, head[3], operator, operand, site)
        if name := self.match(r"\$([A-Za-z_]\w*|[-\d@*#?$!])"):
            return Parameter(name[1], quoted, site=site)
        if self.match(r"\$"):
            return Literal("$", quoted)
        raise self.error()

    def skip_parentheses(self, depth: int) -> None:
        while depth:
            token = self.match(r"""(?s)'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^()'"\\]+|.""")
            if token is None:
                raise self.error()
            depth += (token[0] == "(") - (token[0] == ")")
