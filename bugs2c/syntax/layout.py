"""Where the model lies in a document that may also hold prose, data and initial values."""

import re

from bugs2c.errors import Source, Span, mistake
from bugs2c.syntax.text import without_comments

_NAME = r"[A-Za-z][\w.]*+"
_HEADING = rf"(?<![\w.])(?i:model)(?:\s++{_NAME})?\s*+;?\s*+"
_PREAMBLE = rf"""
      var\s++{_NAME}\s*+(?:[\[,;]|model\b|data\b)
    | const\s++{_NAME}\s*+=
    | data\s*+\{{
    | (?:data|inits)\s++(?:{_NAME}\s*+,\s*+)*+(?:{_NAME}\s++)?in\s*+["']
"""
_DEFINITION = re.compile(
    rf"""^[ \t]*+(?:function\s++{_NAME}\s*+(?:\[[\s,]*+\]\s*+)?<-
                 | (?:discrete\s++)?distribution\s++{_NAME}\s*+(?:\[[\s,]*+\]\s*+)?~
                )\s*+{_NAME}\s*+\([^(){{}}]*+\)\s*+\{{""",
    re.VERBOSE | re.MULTILINE,
)
_NIMBLE_CODE = re.compile(rf"(?<![\w.])(?:{_NAME}\s*+(?:<-|=)\s*+)?(?:nimble::)?nimbleCode\s*+\(")
_OPENING = re.compile(
    rf"""{_HEADING}(?:\{{|(?<=\s)(?={_PREAMBLE}))                      # a heading, then the body or a preamble
       | (?<![\w.])model\s++{_NAME}\s*+;\s*+(?:const|var|data|inits)\b  # classic BUGS, even with a faulty preamble
       | (?:^|(?<=["']))[ \t]*+(?={_PREAMBLE})                          # JAGS, whose preamble comes first
       | (?<![\w.])function\s*+\(\s*+\)\s*+(?P<body>\{{)                # a model kept as an R function
    """,
    re.VERBOSE | re.MULTILINE,
)
# The left side of a relation with its sign, or the head of a loop.
STATEMENT = re.compile(
    rf"(?:for\s*\(\s*{_NAME}\s+in\b|(?:{_NAME}\s*\(\s*)?{_NAME}\s*(?:\[[^~<=\n]{{0,200}}\])?\s*\)?\s*(?:~|<-))"
)


def model_start(source: Source) -> int:
    """The position of the model's preamble, its keyword, or its brace if it has neither."""
    text = without_comments(source.text)
    brace, opening = text.find("{"), _OPENING.search(text)
    nimble = _NIMBLE_CODE.search(text) if "nimbleCode" in text else None
    definition = _DEFINITION.search(text, 0, end.start() if (end := nimble or opening) else len(text))
    if first := definition or nimble:
        return first.start()
    # A document may open with a bare brace and mention another model later.
    if opening and not (0 <= brace < opening.start() and _is_bare_model(text, brace)):
        return opening.start("body") if opening["body"] else opening.start()
    loose = re.search(r"~|<-|\bfor\s*\(\s*[\w.]+\s+in\b", text[:brace] if brace >= 0 else text)
    if loose and (brace >= 0 or "list(" not in text):
        raise mistake(
            "this statement is not inside a model",
            Span(source, *loose.span()),
            help="put all the statements between `model {` and `}`",
        )
    if brace < 0:
        note = "a comment opened with /* is never closed" if source.text.rfind("/*") > source.text.rfind("*/") else ""
        raise mistake(f"{source.name} holds no model", note=note, help="a model has the form `model { ... }`")
    return brace


def _is_bare_model(text: str, brace: int) -> bool:
    return not text[:brace].strip() and STATEMENT.match(text[brace + 1 :].lstrip()) is not None


def rest_of_document(source: Source, end: int) -> Span:
    """What follows the model and any surplus braces. A statement there was cut off by a misplaced brace."""
    text = without_comments(source.text[end:])
    rest = text.lstrip("}); \t\n")
    start = len(source.text) - len(rest)
    stray, is_r_script = STATEMENT.match(rest), text.lstrip().startswith(")")
    if _DEFINITION.match(rest):
        raise mistake("a definition must come before the model", Span(source, start, start + len(rest.split()[0])))
    if stray and not is_r_script and not re.match(r"\s*(?:list|function)\s*\(", rest[stray.end() :]):
        raise mistake(
            "this statement comes after the end of the model",
            Span(source, start, start + stray.end()),
            note=f"the }} on line {Span(source, end - 1, end).line} closes the model",
            help="remove a surplus }, or move the statement inside",
        )
    if re.match(r"data\s*\{", rest):
        raise mistake("the data block must come before the model", Span(source, start, start + len("data")))
    # Comments stay in the rest, since they may label the lists that follow.
    return Span(source, end + len(text[: len(text) - len(rest)].rstrip("; \t\n")), len(source.text))


def further_model(rest: Span) -> Span | None:
    """The keyword of a second model in the document."""
    if "{" not in rest.text:
        return None
    found = re.search(rf"{_HEADING}\{{|nimbleCode\s*\(", without_comments(rest.text))
    return Span(rest.source, rest.start + found.start(), rest.start + found.end()) if found else None
