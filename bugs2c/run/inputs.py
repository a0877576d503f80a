"""The data and initial values of one run: the caller's, over the model file's own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any

from bugs2c.data import Gathered, Values, gather, gather_chains
from bugs2c.errors import BugsError
from bugs2c.native.handles import Variable
from bugs2c.syntax.tree import DialectName, Program


def is_left_out(data: Any) -> bool:
    return data is None or (isinstance(data, list | tuple) and not data)


@dataclass(frozen=True)
class Inputs:
    """How a model's runs get their values, and what they use where the caller gives none."""

    program: Callable[[], Program]  # The readers need it to tell data from initial values.
    own_data: Values = field(default_factory=dict)  # named or held by the model file
    own_inits: Sequence[Values] = ()
    missing: BugsError | None = None  # why the data that the model file names could not be read
    data: Values = field(default_factory=dict)  # given to `compile`
    file: str = ""  # the model or library that was read
    dialect: DialectName | None = None  # that it was compiled under, if that is known

    def given_data(self, data: Any) -> Gathered:
        if not is_left_out(data):
            return gather(data, self.program())
        if self.missing and not self.data:
            raise self.missing
        return Gathered(self.data, [], None)

    def given_inits(self, inits: Any, variables: Sequence[Variable] = ()) -> list[Gathered]:
        """The sets of initial values. Pass the variables if the caller's data may have changed their sizes."""
        if inits is None:
            return [_fitting(values, variables) for values in self.own_inits]
        items = inits if isinstance(inits, list | tuple) else [inits]
        return [chain for item in items for chain in gather_chains(item, self.program())]


def _fitting(inits: Values, variables: Sequence[Variable]) -> Gathered:
    sizes = {variable.name: prod(variable.shape) for variable in variables}
    misfits = [name for name, array in inits.items() if sizes.get(name, array.values.size) != array.values.size]
    notes = [f"the model file's initial values of {name} do not fit these data, and are not used" for name in misfits]
    return Gathered({name: array for name, array in inits.items() if name not in misfits}, notes, None)
