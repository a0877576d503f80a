"""Which lists of a document are data, and which are initial values."""

import re
from collections.abc import Sequence

from bugs2c.data.model_names import ModelNames
from bugs2c.data.values import Role, Section
from bugs2c.errors import mistake

_LABELS: dict[Role, re.Pattern[str]] = {
    "data": re.compile(r"(?<![a-z])data", re.IGNORECASE),
    "inits": re.compile(r"(?<![a-z])(?:init|start|chain)", re.IGNORECASE),
}
_LONGEST_LABEL = 5  # In words. A longer line is a label only if it opens with the key word.


def label_role(line: str) -> Role | None:
    words = re.findall(r"[^\W\d_]+", line)
    roles = [role for role, label in _LABELS.items() if label.search(line)]
    opening = next((role for role in roles if _LABELS[role].match(words[0])), None)
    if len(roles) == 2:  # "Initial values for these data" is a label; "data and inits" is not.
        return opening if opening == "inits" and "and" not in words else None
    return opening or (roles[0] if roles and len(words) <= _LONGEST_LABEL else None)


def assign_roles(sections: Sequence[Section], model: ModelNames) -> list[tuple[Role, str]]:
    """The role of each section, with the reason for it."""
    certain = [_certain_role(section, model) for section in sections]
    observed = {
        name
        for section, role in zip(sections, certain, strict=True)
        if role and role[0] == "data"
        for name in section.content.values
    }
    roles: list[tuple[Role, str]] = []
    for section, role in zip(sections, certain, strict=True):
        # An outcome that the data already give can only be here as a start for its missing cells.
        outcome = next((name for name in section.content.values if name not in observed and model.is_outcome(name)), "")
        if not role and outcome:
            if observed and (parameter := next(filter(model.is_parameter, section.content.values), None)):
                raise mistake(
                    "this list could be data or initial values",
                    section.span,
                    note=f"it gives {parameter}, which looks like a parameter, and {outcome}, which could be observed",
                    help="put a line above it that says `data` or `inits`",
                )
            role = "data", f"it gives {outcome}, on which nothing stochastic depends"
            observed.update(section.content.values)
        roles.append(role or ("inits", "it gives nothing that must be data"))
    return roles


def _certain_role(section: Section, model: ModelNames) -> tuple[Role, str] | None:
    if section.label:
        return section.label, "its label says so"
    if section.kind != "list":
        return "data", f"it is a {section.kind}"
    undefined = next(filter(model.is_undefined, section.content.values), None)
    return ("data", f"it gives {undefined}, which the model does not define") if undefined else None
