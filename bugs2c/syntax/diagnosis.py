"""Words for a syntax error: what the writer probably meant, and how BUGS spells it."""

import re
import unicodedata
from dataclasses import dataclass

from bugs2c.errors import BugsError, Source, Span, mistake
from bugs2c.syntax.layout import STATEMENT

LINKS = ("log", "logit", "probit", "cloglog")

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_WORD = re.compile(r"[0-9.]+[eE][-+][0-9]+|[A-Za-z0-9.][A-Za-z0-9._]*|<<-|<-|->|%[^%\s]*%|[<>=!]=|&&|\|\||/\*|\S")
_BOUNDS = ("I", "C", "T")
_COMPARISONS = {"<", "<=", ">", ">=", "==", "!="}
_CHOOSE = "choose between values with `y <- ifelse(condition, a, b)`"
_NO_LOOP = "repeat statements with `for (i in 1:N) { ... }`"

# Words of R, Stan and C, each with its cause and its way out.
_FOREIGN = {
    "else": ("this `else` follows no `if`", _CHOOSE),
    "while": ("BUGS has no `while`", _NO_LOOP),
    "repeat": ("BUGS has no `repeat`", _NO_LOOP),
    "function": ("a model cannot hold an R function", "define it before the model: `function y <- f(x) { y <- ... }`"),
    "<<-": ("BUGS has no <<-", "define a node with <-"),
    "->": ("BUGS has no ->", "put the node on the left: `y <- value`"),
    "%in%": ("BUGS has no %in%", "add up tests: `equals(x, 1) + equals(x, 2)`"),
    "$": ("BUGS has no lists or data frames, so no $", "pass each column as data and use its own name"),
    "/*": ("this comment is never closed", "end it with */"),
    '"': ("a model cannot hold text", "code categories as 1, 2, ... in the data"),
    "'": ("a model cannot hold text", "code categories as 1, 2, ... in the data; a transpose is t(A)"),
}


@dataclass(frozen=True)
class _Stop:
    """Where the parser stopped: the word it refused, the tokens it took, and which of those are open brackets."""

    found: Span
    tokens: list[Span]
    brackets: list[int]

    def back(self, count: int) -> str:
        """The text of the last token taken, for 1, or of an earlier one."""
        return self.tokens[-count].text if count <= len(self.tokens) else ""

    @property
    def bracket(self) -> str:
        return self.tokens[self.brackets[-1]].text if self.brackets else ""

    @property
    def before_bracket(self) -> list[str]:
        """The two tokens before the innermost open bracket."""
        opener = self.brackets[-1] if self.brackets else 0
        return [self.tokens[i].text if i >= 0 else "" for i in (opener - 2, opener - 1)]

    @property
    def closed_call(self) -> Span | None:
        """The name before the brackets that the last token closed."""
        depth = 0
        for i in range(len(self.tokens) - 1, 0, -1):
            depth += {")": 1, "(": -1}.get(self.tokens[i].text, 0)
            if depth == 0:
                return self.tokens[i - 1] if self.back(1) == ")" else None
        return None

    def before(self, token: Span) -> str:
        return self.tokens[self.tokens.index(token) - 1].text

    @property
    def follows_value(self) -> bool:
        return re.search(r"[\w.)\]]$", self.back(1)) is not None


def syntax_error(source: Source, position: int, tokens: list[Span], brackets: list[int]) -> BugsError:
    word = _WORD.match(source.text, position)
    stop = _Stop(Span(source, position, word.end() if word else position), tokens, brackets)
    for guess in (_foreign_word, _misshapen_statement, _misshapen_bounds, _unbalanced):
        if error := guess(stop):
            return error
    return _missing_part(stop)


def not_a_link(name: Span) -> BugsError:
    return mistake(
        f"{name.text} is not a link function",
        name,
        note=f"the links are {', '.join(LINKS)}",
        help="subscripts take square brackets; any other function goes on the right of <-",
    )


def _foreign_word(stop: _Stop) -> BugsError | None:
    found, word = stop.found, stop.found.text
    for span in filter(None, (found, *stop.tokens[-1:], stop.closed_call)):
        if span.text in _FOREIGN:
            cause, way_out = _FOREIGN[span.text]
            return mistake(cause, span, help=way_out)
    if stop.before_bracket[1] == "while":
        return mistake(_FOREIGN["while"][0], stop.tokens[stop.brackets[-1] - 1], help=_NO_LOOP)
    if odd := re.search(r"[^ -~]", word):
        name = unicodedata.name(odd[0], f"U+{ord(odd[0]):04X}").lower()
        return mistake(
            f"a model cannot hold the character {odd[0]!r} ({name})",
            found,
            help="outside comments use plain letters, digits and signs",
        )
    if (word == "/" and stop.back(1) == "/") or found.source.text.startswith("//", found.start):
        return mistake("// does not start a comment", found, help="write #")
    if word == "[" and stop.back(1) in ("[", "]"):
        return mistake("subscripts go in one pair of brackets", found, help="write x[i] or x[i, j]")
    if word == "=" and stop.before_bracket[1] == "list" and len(stop.brackets) > 1:
        place = stop.tokens[stop.brackets[-2]]
        return mistake("this { is never closed", place, help=f"add }} before the list on line {found.line}")
    if word == "=" and stop.bracket == "(" and stop.before_bracket[1] != "for":
        return mistake("= does not compare", found, help="write ==")
    return None


def _misshapen_statement(stop: _Stop) -> BugsError | None:
    found, word, call = stop.found, stop.found.text, stop.closed_call
    called = call.text if call else ""
    owner = stop.before_bracket[1]
    if (stop.bracket == "(" and owner == "for" and len(stop.tokens) - stop.brackets[-1] <= 2) or stop.back(1) == "for":
        return mistake("this loop is not in the form `for (i in 1:N) { ... }`", found)
    if call and called == "if" and stop.before(call) in ("<-", "=", "(", ","):
        return mistake("`if` cannot give a value", call, help=_CHOOSE)
    if "~" in (stop.back(1), stop.back(2)) and word != "(" and stop.bracket == "{":
        return mistake(
            "~ must be followed by a distribution and its brackets",
            found if stop.back(1) == "~" else stop.tokens[-1],
            help="write `y ~ dnorm(mu, tau)` or `y ~ dflat()`; a formula takes <-",
        )
    if call and word in ("+", "-", "*", "/", "^") and stop.before(call) == "~":
        return mistake(
            "a distribution cannot be part of a formula",
            found,
            help="name the draw, `z ~ ...`, and use z in a second statement with <-",
        )
    recent = {token.text for token in _since(stop, "<-", "=", "~", "(", ",", "[")}
    if word in _COMPARISONS and stop.follows_value and recent & _COMPARISONS:
        return mistake("comparisons cannot be chained", found, help="write `a < b && b < c`")
    return None


def _misshapen_bounds(stop: _Stop) -> BugsError | None:
    earlier, kind = stop.before_bracket
    if stop.bracket != "(" or kind not in _BOUNDS or earlier not in (")", ";"):
        return None
    place = stop.brackets[-1] - 1
    previous = _Stop(stop.found, stop.tokens[:place], []).closed_call
    if not previous or stop.before(previous) != "~":
        return mistake(
            f"{kind}() must come straight after a distribution, and only once",
            stop.tokens[place],
            help=f"write `y ~ dnorm(mu, tau) {kind}(0, )`",
        )
    if stop.found.text in (",", ")"):
        return mistake(f"{kind}() takes two bounds", stop.found, help=f"leave one blank if need be: {kind}(0, )")
    return None


def _since(stop: _Stop, *words: str) -> list[Span]:
    """The tokens after the last of `words`."""
    starts = (i for i in range(len(stop.tokens) - 1, -1, -1) if stop.tokens[i].text in words)
    return stop.tokens[next(starts, -1) + 1 :]


def _unbalanced(stop: _Stop) -> BugsError | None:
    found, word = stop.found, stop.found.text
    if word in (")", "]") and stop.bracket in ("{", "") and stop.follows_value:
        return mistake(f"this {word} closes nothing", found, help="remove it, or add the bracket that it should close")
    if not stop.brackets:
        return None
    opener, closer = stop.tokens[stop.brackets[-1]], _CLOSERS[stop.bracket]
    if stop.bracket == "{":
        is_over = word == ""
    else:
        starts_statement = stop.follows_value and STATEMENT.match(found.source.text, found.start) is not None
        is_over = starts_statement or (word in ("", ";", "{", "~", ")", "]", "}") and word != closer)
    if not is_over:
        return None
    met = f"{word} on line {found.line}" if word else "the end of the file"
    return mistake(f"this {opener.text} is never closed", opener, help=f"add {closer} before {met}")


def _missing_part(stop: _Stop) -> BugsError:
    found, word, last = stop.found, stop.found.text, stop.back(1)
    if not word:
        return mistake("the text ends before the model is complete", stop.tokens[-1] if stop.tokens else None)
    if not stop.brackets:
        return mistake(
            f"did not expect {word} here",
            found,
            help="in `const`, `var`, `data` and `inits`, commas separate the items and a semicolon ends the list",
        )
    starts_value = re.match(r"[\w.(]", word) is not None
    if stop.bracket != "{" and stop.follows_value and starts_value:
        return mistake(f"a comma or an operator is missing between {last} and {word}", found)
    if word in ("<-", "~") and stop.bracket != "{":
        return mistake(f"{word} cannot stand inside brackets", found, help="to compare with a negative, write `x < -1`")
    if not stop.follows_value and last not in ("{", "}", ";"):
        return mistake(f"a value is missing after {last}", found)
    if word in ("<-", "~"):
        return mistake(
            f"{word} needs a single node on its left",
            found,
            note="if that is what stands there, the statement before it is unfinished",
        )
    if starts_value and stop.follows_value and word[0] in "(0123456789.":
        return mistake(f"an operator is missing between {last} and {word}", found, help="write products with *")
    if start := _unfinished_statement(stop):
        after_value = start > 0 and stop.tokens[start - 1].line == stop.tokens[start].line
        if after_value and stop.tokens[start - 1].text not in ("{", "}", ";"):
            between = f"{stop.tokens[start - 1].text} and {stop.tokens[start].text}"
            return mistake(
                f"an operator is missing between {between}", stop.tokens[start], help="write products with *"
            )
        return mistake(
            f"{stop.tokens[start].text} must be followed by <- or ~",
            stop.tokens[start],
            help="every statement defines one node; start a comment with #",
        )
    return mistake(f"did not expect {word} here", found)


def _unfinished_statement(stop: _Stop) -> int | None:
    """Where in the tokens the last node starts, if the parser took it for the left side of a new statement."""
    if stop.bracket != "{":
        return None
    depth = 0
    for i in range(len(stop.tokens) - 1, 0, -1):
        text = stop.tokens[i].text
        depth += (text in (")", "]")) - (text in ("(", "["))
        if depth == 0 and text not in ("(", "["):
            return i if text[0].isalpha() and re.search(r"[\w.)\]{};]$", stop.tokens[i - 1].text) else None
    return None
