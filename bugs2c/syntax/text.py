"""Text as word processors and PDF files leave it, made plain."""

import re

from bugs2c.errors import Source

_LOOKALIKES = {
    " ": "\u00a0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u3000\x8f\x1a",
    "": "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\x8b",
    "\n": "\r\x0b\x0c\u2028\u2029",
    # PDF files often hold a minus sign as a soft hyphen; 90 and 91 are the hyphens of WinBUGS documents.
    "-": "\u2010\u2011\u2012\u2013\u2014\u2212\u00ad\x90\x91",
    "'": "\u2018\u2019",
    '"': "\u201c\u201d\u201e",
    "~": "\u223c\u02dc\uff5e",
    "^": "\u02c6",
    "*": "\u2217",
    "<-": "\u2190",
    "ff": "\ufb00",
    "fi": "\ufb01",
    "fl": "\ufb02",
    "ffi": "\ufb03",
    "ffl": "\ufb04",
}
_PLAIN = str.maketrans({odd: plain for plain, odds in _LOOKALIKES.items() for odd in odds})


def plain_source(name: str, text: str) -> Source:
    """The text with LF line ends, and ASCII in place of typographic spaces, signs and quotes."""
    return Source(name, text.replace("\r\n", "\n").translate(_PLAIN))


def without_comments(text: str) -> str:
    """The text with `#` and `/* */` comments blanked, so that positions stay as they were."""
    return re.sub(r"#.*|/\*[\s\S]*?(?:\*/|\Z)", lambda comment: " " * len(comment[0]), text)
