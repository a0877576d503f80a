"""R dumps, `x <- c(1, NA, 3)`, as any version of R writes them and JAGS reads them. Arrays go by columns."""

from dataclasses import replace

from bugs2c.data.r_objects import add_object
from bugs2c.data.r_syntax import NAME, RReader
from bugs2c.data.r_values import RValue
from bugs2c.data.roles import label_role
from bugs2c.data.s_list import list_sections
from bugs2c.data.values import Reading, Section, merge
from bugs2c.errors import Source, Span, mistake

OPENING = rf"^[ \t]*+(?:{NAME})\s*+(?:<-|=(?=\s*+(?:c|structure|matrix|array|rep)\())"


def read_dump(source: Source, start: int) -> list[Section]:
    """All the assignments from here to the end. A list among them is a section of its own, labelled by its name."""
    reader = RReader(source, start)
    variables: list[Reading] = []
    lists: list[Section] = []
    while reader.peek():
        place = reader.next_word()
        name = reader.name_before("<-", "=")
        if not name:
            raise mistake(f"expected `name <- value`, found {place.text}", place)
        value = reader.value()
        reader.take(";")
        if value.members is not None and value.is_fitted_model:
            value = RValue(value.span, other="a fitted model")
        if value.members is not None:
            lists += [replace(section, label=label_role(name)) for section in list_sections(value, place)]
            continue
        numbers = value.numbers
        if numbers is not None and value.shape is not None:
            numbers = numbers.reshape(value.shape, order="F")
        variables.append(Reading(dialect="jags"))
        add_object(variables[-1], name, value, numbers, value.span)
    return ([Section(merge(variables), Span(source, start, reader.end), "dump")] if variables else []) + lists
