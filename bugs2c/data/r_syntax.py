"""The part of R and S that spells values: what S lists and R dumps share."""

import math
import re
from dataclasses import replace

import numpy as np

from bugs2c.data.r_values import FUNCTIONS, Member, RValue, sequence
from bugs2c.errors import BugsError, Source, Span, mistake

MAX_NESTING = 100

STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`\n]*+`"""
NAME = rf"(?:[^\W\d]|\.(?!\d))[\w.]*+|{STRING}"
_SPACE = re.compile(r"(?:\s++|#.*+)*+")
_NAME = re.compile(NAME)
_DECIMAL = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+"
_NUMBER = re.compile(rf"(?:0[xX][0-9a-fA-F.]+(?:[pP][-+]?[0-9]+)?|{_DECIMAL})L?(?![\w.])")
_WORD = re.compile(r"[\w.]+|\S")
_OPAQUE = re.compile(r"<(?:pointer|environment)[^>\n]*>")
# dump() writes functions, formulas and calls out as code, which is stepped over.
_CODE = re.compile(
    rf"(?:function|\\|quote|expression|new|as\.raw|raw|complex|\.Primitive)\s*+\(|[-+]?{_DECIMAL}[-+]{_DECIMAL}i"
    r"|(?:[\w.]++(?:\((?:[^()~]|\([^()~]*+\))*+\))?[ \t]*+)?~"
)
_CODE_TOKEN = re.compile(rf"{STRING}|#.*+|%[^%\n]*%|[\w.]++|\S|\n")
_NEXT_ASSIGNMENT = re.compile(rf"\s*+(?:{NAME})\s*+(?:<-|=(?!=))")
_MEANINGFUL_ATTRIBUTES = {"", "data", "dim", "dimnames", "names", "class", "levels", "label"}
_BROKEN_KEY = re.compile(r"(?:[^\W\d][\w.]*)?\.\s++[\w.]++\s*+=")  # Word processors break lines after a point.
_CONSTANTS = {"TRUE": 1.0, "T": 1.0, "FALSE": 0.0, "F": 0.0, "Inf": math.inf}
_CONSTANTS |= dict.fromkeys(("NA", "NaN", "NA_real_", "NA_integer_", "NA_character_"), math.nan)
# Long vectors are nearly all plain items: a number or constant, perhaps with a name before it, and a comma.
_PLAIN = rf"(?:[-+]?+{_DECIMAL}L?+|{'|'.join(_CONSTANTS)})"
_LEAD = rf"{_SPACE.pattern}(?:(?:{NAME})\s*+=\s*+)?"
_PLAIN_ITEM = re.compile(rf"{_LEAD}({_PLAIN})\s*+,")
_PLAIN_ITEMS = re.compile(rf"(?:\s*+{_PLAIN},|{_LEAD}{_PLAIN}\s*+,)*+")


class RReader:
    """Reads values from a position, noting the first spelling that only R writes."""

    def __init__(self, source: Source, position: int) -> None:
        self.source = source
        self.text = source.text
        self.position = position
        self.end = position  # Of the last token taken.
        self.r_mark: Span | None = None
        self._depth = 0

    def peek(self) -> str:
        """Skip spaces and comments, and show the next character."""
        space = _SPACE.match(self.text, self.position)
        self.position = space.end() if space else self.position
        return self.text[self.position : self.position + 1]

    def take(self, token: str | re.Pattern[str]) -> str:
        """Step over the token and return its text, or return "" if something else is next."""
        self.peek()
        if isinstance(token, str):
            found = token if self.text.startswith(token, self.position) else ""
        else:
            found = match[0] if (match := token.match(self.text, self.position)) else ""
        if found:
            self.position = self.end = self.position + len(found)
        return found

    def next_word(self) -> Span:
        self.peek()
        word = _WORD.match(self.text, self.position)
        return Span(self.source, *word.span()) if word else Span(self.source, self.end, self.end)

    def name_before(self, *signs: str) -> str:
        """Take a name and one of the signs after it, or take nothing and return ""."""
        before = self.position, self.end
        name = self.take(_NAME)
        if name and any(self.take(sign) for sign in signs):
            return _unquoted(name)
        self.position, self.end = before
        return ""

    def value(self) -> RValue:
        self.peek()
        if _CODE.match(self.text, self.position):
            return self._code()
        first = self._signed()
        if not self.take(":"):
            return first
        last = self._signed()
        span = self._since(first.span.start)
        self._mark(span)
        return sequence(span, first, last)

    def _code(self) -> RValue:
        """Step over an expression: to the end of its argument or, outside any call, to the next assignment."""
        start, depth = self.position, 0
        for token in _CODE_TOKEN.finditer(self.text, start):
            is_last_line = token[0] == "\n" and not self._depth and _NEXT_ASSIGNMENT.match(self.text, token.end())
            if not depth and (token[0] in ",;)]}" or is_last_line):
                break
            depth += (token[0] in "([{") - (token[0] in ")]}")
            self.position = self.end = token.end()
        if depth:
            raise mistake("a bracket in this R code is never closed", Span(self.source, start, start + 1))
        return RValue(self._since(start), other="a function" if self.text.startswith("function", start) else "R code")

    def _signed(self) -> RValue:
        self.peek()
        start = self.position
        sign = self.take("-") or self.take("+")
        value = self._atom()
        if sign and value.numbers is None:
            raise mistake(f"expected a number after {sign}", value.span)
        if sign == "-" and value.numbers is not None:
            return replace(value, span=self._since(start), numbers=-value.numbers)
        return value

    def _atom(self) -> RValue:
        self.peek()
        start = self.position
        if digits := self.take(_NUMBER):
            if digits.endswith("L"):
                self._mark(self._since(start))
            return RValue(self._since(start), np.array(_number(digits.removesuffix("L"), self._since(start))))
        word = self.take(_OPAQUE) or self.take(_NAME)
        span = self._since(start)
        if word in _CONSTANTS:
            return RValue(span, np.array(_CONSTANTS[word]))
        if word == "NULL" or word.startswith("<"):
            return RValue(span)
        if word.startswith(("'", '"')):
            return RValue(span, strings=(_unquoted(word),))
        if word and self.take("("):
            return self._call(span)
        raise _not_a_value(span if word else self.next_word())

    def _call(self, name: Span) -> RValue:
        function = FUNCTIONS.get("list" if name.text.lower() == "list" else name.text)
        if function is None:
            raise mistake(
                f"data files cannot call {name.text}()",
                name,
                help="write the values out in c(...), or let R write the file with dump()",
            )
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise mistake(f"brackets are nested more than {MAX_NESTING} deep", name)
        arguments = self._arguments(name)
        self._depth -= 1
        value = function(self._since(name.start), arguments)
        if name.text == "structure":
            for key, argument in arguments:
                if key in ("dim", "dimnames", ".Dimnames") or argument.members is not None:
                    self._mark(argument.span)
        return value

    def _arguments(self, name: Span) -> list[Member]:
        arguments: list[Member] = []
        while not self.take(")"):
            if name.text == "c" and (run := self._run_of_numbers()):
                arguments.append(("", run))
                continue
            if not self.peek():
                raise mistake(f"this {name.text}( is never closed", name, help="add ) after its last value")
            key = "".join(broken[:-1].split()) if (broken := self.take(_BROKEN_KEY)) else self.name_before("=")
            if key and name.text == "c" and re.match(r"\s*(c|structure)\(", self.text[self.end : self.end + 40]):
                raise mistake(f"this c( is not closed before {key}", name, help="add ) after its last value")
            # Other attributes, such as the call that made a table, can hold anything.
            is_aside = name.text == "structure" and key.lstrip(".").lower() not in _MEANINGFUL_ATTRIBUTES
            arguments.append((key, self._code() if is_aside else self.value()))
            if not self.take(",") and self.peek() not in (")", ""):
                raise _missing_comma(self.next_word())
        return arguments

    def _run_of_numbers(self) -> RValue | None:
        """Convert at once all the plain values that come next, each with its comma."""
        start, run = self.position, self.take(_PLAIN_ITEMS)
        if not run:
            return None
        items = _PLAIN_ITEM.findall(run) if "#" in run or "=" in run else "".join(run.split()).split(",")[:-1]
        numbers = [_CONSTANTS[item] if item in _CONSTANTS else float(item.removesuffix("L")) for item in items]
        if "L" in run and any(item.endswith("L") for item in items):
            self._mark(self._since(start))
        return RValue(self._since(start), np.array(numbers))

    def _since(self, start: int) -> Span:
        return Span(self.source, start, self.end)

    def _mark(self, span: Span) -> None:
        self.r_mark = self.r_mark or span


def _not_a_value(word: Span) -> BugsError:
    if word.text in (",", ")", ""):
        return mistake("a value is missing here", word, help="write NA for one that is not known")
    return mistake(
        f"expected a number, found {word.text}",
        word,
        help="write `name = value`, with NA for a missing value and c(...) round a vector",
    )


def _missing_comma(word: Span) -> BugsError:
    if word.text in ("*", "/", "^", "+"):
        return mistake("data files cannot hold arithmetic", word, help="write the result, or work it out in the model")
    return mistake(f"expected a comma or ) before {word.text}", word)


def _unquoted(name: str) -> str:
    return name[1:-1] if name[0] in "\"'`" else name


def _number(digits: str, span: Span) -> float:
    try:
        return float.fromhex(digits) if "x" in digits.lower() else float(digits)
    except (ValueError, OverflowError):
        raise _not_a_value(span) from None
