"""Random expressions that always have a legal value of the kind that is asked for."""

import re
from dataclasses import dataclass

import numpy as np

# <kind> is an expression, <kind!> a variable or a constant, <kind#> a constant or data, <kind:K> the slice over a
# plate, and <kind:> a slice over any.
FORMS = {
    "real": [
        *["<real> + <real>", "<real!> + <real!> * <real#>", "<real!> + <real!> * <real#> + <real!>"] * 4,
        *["<real> - <real>", "<real> * <real>", "-<real>", "<real> / <positive>", "log(<positive>)"] * 2,
        *["<positive>", "<binary> * <real>", "<real!> - mean(<real:>)", "inprod(<real:K>, <real:K>)"] * 2,
        *["logit(<unit>)", "probit(<unit>)", "cloglog(<unit>)", "sin(<real>)", "tanh(<real>)", "arctan(<real>)"],
        *["max(<real>, <real>)", "min(<real>, <real>)", "max(<real:>)", "min(<real:>, <real>)", "sum(<real:>) / 3"],
        *["ifelse(<binary>, <real>, <real>)", "-<real>^2 / 4", "pow(<real>, 3) / 9", "<real> * <positive>^-1"],
        *[
            "loggam(<positive>)",
            "logfact(<count>) / 5",
            "<count> / 4",
            "<unit>",
            "<category> - 2",
            "ranked(<real:K>, 2)",
        ],
        *["logdensity.norm(<real>, <real>, <positive>) / 4", "logdet(<matrix>)", "<ragged>", "round(<real>)"],
        *["(<real:K> %*% <matrix> %*% <real:K>) / 5", "<real!> * step(<real>)", "log(1 - <unit>)"],
    ],
    "positive": [
        *["exp(<real>)", "<positive> * <positive>", "1 / <positive>", "pow(<positive>, -2)"] * 3,
        *["<positive> + <positive>", "<positive> / <positive>", "sqrt(<positive>)", "<positive#> * <positive!>"] * 2,
        *["<positive>^2", "pow(<positive>, <real>)", "<real>^2 + <positive#>", "abs(<real>) + <positive#>", "<unit>"],
        *["sum(<positive:>)", "mean(<positive:>)", "prod(<positive:K>)", "max(<positive>, <real>)", "-log(<unit>)"],
        *[
            "ifelse(<binary>, <positive>, <positive>)",
            "<count> + <positive>",
            "sd(<real:K>) + 0.5",
            "<unit> / (1 - <unit>)",
        ],
        *["log(1 + exp(<real>))", "pow(<positive>, <binary>)", "inprod(<simplex>, <positive:K>)", "exp(<real!>)^2"],
    ],
    "unit": [
        *["ilogit(<real>)", "ilogit(<real>)", "phi(<real>)", "icloglog(<real>)", "1 - <unit>", "<unit> * <unit>"] * 2,
        *["exp(-<positive>)", "1 - exp(-<positive>)", "1 / (1 + <positive>)", "1 / (1 + exp(-<real>))", "<share>"],
        *["pow(<unit>, <positive>)", "1 - pow(1 - <unit>, <count> + 1)", "ifelse(<binary>, <unit>, <unit>)"],
        *["pnorm(<real>, <real>, <positive>)", "pgamma(<positive>, <positive>, 1)", "prod(<unit:K>)"],
        *["max(0.1, min(0.9, <real>))", "<unit> / 2 + <unit> / 2", "0.1 + 0.8 * <binary>", "sqrt(<unit>)"],
    ],
    "chance": ["<unit>", "<unit>", "<unit>", "<binary!> * <unit>"],
    "rate": ["<positive>", "<positive>", "<positive>", "<binary!> * <positive>", "<count!> * <positive>"],
    "binary": [
        *["step(<real>)", "1 - <binary>", "<binary> * <binary>", "equals(<category>, 2)", "(<real> > <real#>)"],
        *["(<binary> && <binary>)", "(<binary> || <count> >= 2)", "(<count> == 0)", "max(<binary:>)"],
    ],
    "count": ["<count> + <count>", "<binary>", "sum(<binary:>)", "<binary> * <count>", "<count#>", "<count#>"],
    "category": ["<binary> + 1", "min(<count> + 1, K)", "K + 1 - <category>"],
    "weights": ["<simplex>", "<simplex>", "<positive:K>", "<positive:K> * <positive>", "<simplex> + <unit:K>"],
    "vector": ["<real:K>", "<real:K>", "<real:K> * <real> + <real:K>", "sort(<real:K>)", "(<matrix> %*% <real:K>)"],
    "matrix": ["inverse(<matrix>)", "<matrix> * <positive>", "<matrix> + <matrix>"],
}
SIMPLEST = {"chance": "unit", "rate": "positive", "weights": "simplex", "vector": "real:K"}
OWN_PLATES = {"simplex": "K", "matrix": "KK"}


@dataclass(frozen=True)
class Variable:
    name: str
    kind: str
    plates: str  # a letter for each dimension, which is also the name of its size


class Expressions:
    """Writes expressions within the loops `active`, a dict from plate to index, and adds the data that they need."""

    def __init__(self, rng):
        self.rng, self.variables, self.values, self.data, self.active = rng, [], {}, {}, {}
        self.may_add_priors, self.is_built_with_data = True, self.maybe(0.5)
        self.sizes = {
            "N": self.one_of(1, 3, 5, 9, 9, 12, 12, 20, 20, 55) if self.maybe(0.99) else 530,
            "G": self.one_of(1, 2, 3, 4, 10),
            "K": self.one_of(2, 2, 3, 3, 4),
            "S": self.one_of(2, 3, 5),
        }
        for plate, size in self.sizes.items():
            self.values[plate] = np.array([float(size)])
            self.data[plate] = np.array(float(size))

    def prior(self, kind, plates):
        """A new unknown, whose parameters are constants or variables that exist."""
        raise NotImplementedError

    def one_of(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def maybe(self, chance):
        return self.rng.random() < chance

    def shape(self, plates):
        return tuple(self.sizes[plate] for plate in plates)

    def new_name(self):
        return f"v{len(self.values)}"

    def given(self, values):
        name = self.new_name()
        self.data[name] = np.asarray(values, float)
        self.values[name] = self.data[name][..., None]
        return name

    def numbers(self, kind, shape):
        """Often from a short list, so that rows repeat and zeros and ones occur."""
        rng, digits, K = self.rng, self.one_of(0, 2), self.sizes["K"]
        match kind:
            case "real":
                return rng.normal(size=shape).round(digits) + 0.0
            case "positive":
                return (0.6 + rng.gamma(2, 0.7, shape)).round(digits)
            case "unit":
                return rng.uniform(0.1, 0.9, shape).round(digits or 1)
            case "simplex":
                return rng.dirichlet([5] * K, shape[:-1])
            case "matrix":
                root = rng.normal(size=shape).round(1) / 2
                return root @ root.swapaxes(-1, -2) + np.eye(K)
        return rng.integers(*{"binary": (0, 2), "count": (0, 9), "category": (1, K + 1)}[kind], shape)

    def constant(self, kind):
        plates = "".join(plate for plate in self.active if self.maybe(0.7))
        if plates or self.maybe(0.15):
            return self.cell(Variable(self.given(self.numbers(kind, self.shape(plates))), kind, plates))
        return f"{self.numbers(kind, ()):g}"

    def subscript(self, plate):
        if plate in self.active and self.maybe(0.93):
            return self.active[plate] if self.maybe(0.95) else f"{plate} + 1 - {self.active[plate]}"
        if plate == "K" and self.of_kind("category", "binary") and self.maybe(0.8):
            return self.expression("category", 0 if self.of_kind("category") else 1)
        if self.active and self.maybe(0.85):
            by = self.one_of(*self.active)
            return f"{self.given(self.rng.integers(1, self.sizes[plate] + 1, self.sizes[by]))}[{self.active[by]}]"
        return self.one_of("1", plate)

    def cell(self, variable, whole=()):
        """A cell of a variable, or the slice over the dimensions `whole`."""
        subscripts = [
            self.one_of("", f"1:{plate}") if d in whole else self.subscript(plate)
            for d, plate in enumerate(variable.plates)
        ]
        has_known_rank = self.is_built_with_data or variable.name not in self.data
        is_bare = not subscripts or (len(whole) == len(subscripts) and has_known_rank and self.maybe(0.3))
        return variable.name if is_bare else f"{variable.name}[{', '.join(subscripts)}]"

    def of_kind(self, *kinds):
        return [variable for variable in self.variables if variable.kind in kinds]

    def recent(self, variables):
        """Prefer late variables, so that models are deep."""
        return variables[int(len(variables) * self.rng.random() ** 0.6)]

    def slice(self, kind, plate):
        own = OWN_PLATES.get(kind)
        found = [v for v in self.of_kind(kind) if v.plates and plate in v.plates]
        if found and self.maybe(0.85):
            variable = self.recent(found)
        elif self.maybe(0.75) and self.may_add_priors:
            variable = self.prior(kind, self.one_of("", "", "", "G") + (plate or "G") * (not own))
        else:
            plates = own or plate or "G"
            variable = Variable(self.given(self.numbers(kind, self.shape(plates))), kind, plates)
        rank = len(variable.plates)
        if own:
            return self.cell(variable, range(rank - len(own), rank))
        return self.cell(variable, [variable.plates.index(plate) if plate else self.rng.integers(rank)])

    def ragged(self):
        found = [v for v in self.of_kind("real") if len(v.plates) == 1]
        if not (found and self.active):
            return self.leaf("real")
        variable, by = self.recent(found), self.one_of(*self.active)
        last = self.given(self.rng.integers(1, self.sizes[variable.plates] + 1, self.sizes[by]))
        return f"sum({variable.name}[1:{last}[{self.active[by]}]]) / 2"

    def leaf(self, kind):
        found = self.of_kind(kind)
        if found and self.maybe(0.7):
            return self.cell(self.recent(found))
        if self.may_add_priors and self.maybe(0.7):
            return self.cell(self.prior(kind, self.one_of("", "", "", "G", "K", "".join(self.active)[:1])))
        return self.constant(kind)

    def expression(self, kind, depth):
        if kind == "ragged":
            return self.ragged()
        if kind == "share":
            return self.cell(self.recent(found)) if (found := self.of_kind("simplex")) else self.leaf("unit")
        if kind[-1] in "!#":
            return (self.leaf if kind[-1] == "!" else self.constant)(kind[:-1])
        if ":" in kind:
            return self.slice(*kind.split(":"))
        if kind in FORMS and depth > 0:
            return self.fill(self.one_of(*FORMS[kind]), depth - 1)
        if kind in SIMPLEST:
            return self.expression(SIMPLEST[kind], 0)
        return self.slice(kind, "K") if kind in OWN_PLATES else self.leaf(kind)

    def fill(self, form, depth):
        def operand(match):
            text = self.expression(match[1], depth if self.maybe(0.6) else 0)
            around = form[: match.start()].rstrip()[-1:] + form[match.end() :].lstrip()[:1]
            is_plain = re.fullmatch(r"[\w.]+(\[[^][]*\]|\([^()]*\))?", text) or set(around) <= set("(,+)")
            return text if is_plain else f"({text})"

        return re.sub(r"<([a-z]+(?:[!#]|:\w?)?)>", operand, form)
