"""Random models, each with data simulated from itself. A model grows part by part, and a part is a few statements."""

import re
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
from hypothesis import strategies as st

from . import reference
from .expressions import OWN_PLATES, Expressions, Variable
from .reference import Statement

LAWS = {
    "real": [
        *["dnorm(<real>, <positive>)"] * 9,
        *["dt(<real>, <positive>, 3 + <positive>)", "dt(<real>, <positive>, 4)", "ddexp(<real>, <positive>)"],
        *["dlogis(<real>, <positive>)", "dunif(-<positive>, <positive>)", "dunif(-2, 3)"],
        *["dgev(<real>, <positive>, <unit> / 2 - 0.25)", "dtriang(-2, <unit>, 1 + <positive>)"],
    ],
    "positive": [
        *["dgamma(1 + <positive>, <positive>)", "dgamma(3, <positive>)", "dgamma(4, 3)", "dunif(0.3, 3)"] * 2,
        *["dlnorm(<real>, 2 + <positive>)", "dexp(<positive>)", "dweib(1 + <positive>, <positive>)"] * 2,
        *["dchisqr(2 + <positive>)", "dggamma(2, <positive>, 1 + <positive>)", "dpar(3 + <positive>, <positive>)"],
        *["df(4 + <positive>, 9)", "dgpar(0.2, <positive>, <unit> / 4)", "dunif(0, 2 + <positive>)"],
    ],
    "unit": ["dbeta(1 + <positive>, 1 + <positive>)", "dbeta(2, 3)", "dunif(0, 1)"],
    "binary": ["dbern(<chance>)"],
    "count": [
        *["dpois(<rate>)", "dbin(<chance>, <count>)", "dbin(<chance>, <count#> + 1)"] * 3,
        *["dnegbin(<unit>, <positive>)", "dgeom0(<unit>)", "dbetabin(<positive>, <positive>, <count>)"],
    ],
    "category": ["dcat(<weights>)"],
}
BOUNDS = {
    "real": [("<real#> - 1", ""), ("", "<real#> + 1"), ("-<positive#>", "<positive#>"), ("<real!> - 1", "")],
    "positive": [("<unit#>", ""), ("", "1 + <positive#>"), ("0.2", "1 + <positive!>")],
    "unit": [("0.1", ""), ("0.2", "0.9")],
    "count": [("1", ""), ("", "<count#> + 2"), ("1", "6"), ("", "<count!> + 1")],
    "category": [("2", "")],
}
SEVERAL = [
    *[("simplex", "ddirch(<positive:K> + 1)"), ("simplex", "ddirch(<positive:K>)"), ("count", "dmulti(<weights>, 7)")],
    *[("real", "dmnorm(<vector>, <matrix>)"), ("matrix", "dwish(<matrix>, K + 3)")] * 2,
    *[("real", "dmnorm.vcov(<vector>, <matrix>)"), ("real", "dmt(<vector>, <matrix>, 5)")],
    *[("count", "dmulti(<weights>, <count#>)"), ("simplex", "ddirch(<simplex> * (9 + <positive>))")],
]
INDICES = {"N": "i", "G": "j", "K": "k", "S": "s"}
LINKS = {"positive": ["log"], "unit": ["logit", "logit", "probit", "cloglog"]}
MODERATE = {"positive": (0.02, 50), "unit": (0.003, 0.997), "simplex": (0.003, 1), "count": (0, 90)}
ODD_NAMES = [
    "int",
    "x.1",
    "x_1",
    "c",
    "t",
    "T",
    "mean",
    "row",
    "state",
    "Y",
    "y0",
    "tau.b",
    "pi",
    "x",
    "u",
    "low",
    "mu",
]


class Extreme(Exception):
    """A part has made values too wild to test with."""


class Writer(Expressions):
    def __init__(self, seed):
        super().__init__(np.random.default_rng(seed))
        self.statements, self.unknown = [], {}
        self.is_late = False

    def enter(self, *choices):
        plates = self.one_of(*choices or ("", "", "G", "K", "N", "N", "NS", "GK", "SG"))
        self.active = {plate: INDICES[plate] for plate in plates}

    def declare(self, kind, own=""):
        variable = Variable(self.new_name(), kind, "".join(self.active) + own)
        self.values[variable.name] = np.full((*self.shape(variable.plates), 1), np.nan)
        return variable

    def text(self, form):
        return self.fill(form, self.one_of(0, 0, 1, 1, 2))

    def state(self, variable, right, start=None, **fields):
        """Add a statement in the active loops, and simulate it. `start` is a plate with the first pass of its loop."""
        loops = tuple((index, f"{2 if plate == start else 1}:{plate}") for plate, index in self.active.items())
        loops = tuple(loop for loop in loops if loop[0].isalpha())
        subscripts = [*self.active.values(), *["1:K"] * (len(variable.plates) - len(self.active))]
        target = variable.name + f"[{', '.join(subscripts)}]" * bool(subscripts)
        self.statements.append(Statement(loops, target, right, **fields))
        for statement, where, law, ends in reference.rows(self.statements[-1:], self.values):
            if statement.bounds and not law.mass(*ends) > 0.02:
                raise Extreme
            self.values[variable.name][where] = law.draw(self.rng, *ends)

    def finish(self, variable, observed=None):
        """`observed` is the share of a stochastic variable's cells that the data give."""
        values = self.values[variable.name][..., 0]
        low, high = MODERATE.get(variable.kind, (-30, 30))
        if not np.all((low <= values) & (values <= high)):
            raise Extreme
        if observed is not None:
            is_seen = self.rng.random(values.shape) < observed
            self.unknown[variable.name] = np.where(is_seen, np.nan, values)
            if is_seen.any():
                self.data[variable.name] = np.where(is_seen, values, np.nan)
        if observed != 1 or self.maybe(0.2):
            self.variables.append(variable)
        return variable

    def share_observed(self):
        return self.one_of(1, 1, 0.7) if self.is_late else self.one_of(0, 0, 0, 0, 0.5, 1) if self.active else 0

    def stochastic(self, variable, right, observed):
        self.state(variable, right, is_stochastic=True)
        return self.finish(variable, observed)

    def logical(self, kind, right, own=""):
        variable = self.declare(kind, own)
        self.state(variable, right)
        return self.finish(variable)

    def here(self, variable):
        return variable.name + f"[{', '.join(self.active.values())}]" * bool(self.active)

    def any_kind(self):
        return self.one_of(
            *["real"] * 5, *["positive"] * 3, "unit", "unit", "binary", "binary", "count", "count", "category"
        )

    def right_side(self, kind, is_stochastic):
        if is_stochastic:
            law, bounds = self.text(self.one_of(*LAWS[kind])), None
            if kind in BOUNDS and self.maybe(0.18):
                ends = self.one_of(*BOUNDS[kind])
                how = "T" if "!" in "".join(ends) else self.one_of("T", "T", "I", "C")  # else no joint density
                bounds = (how, *(self.fill(end, 0) for end in ends))
            return {"right": law, "is_stochastic": True, "bounds": bounds}
        link = self.one_of(*LINKS[kind]) if kind in LINKS and self.maybe(0.5) else ""
        return {"right": self.expression("real" if link else kind, self.one_of(1, 2, 2)), "link": link}

    def prior(self, kind, plates):
        outer, self.may_add_priors = self.active, False
        self.enter(plates)
        forms = LAWS.get(kind) or [form for of, form in SEVERAL if of == kind]
        right = self.fill(self.one_of(*forms), 0)
        variable = self.stochastic(self.declare(kind, OWN_PLATES.get(kind, "")), right, 0)
        self.active, self.may_add_priors = outer, True
        return variable

    def observe(self, variable):
        """Give a child to a variable that has none."""
        self.enter(variable.plates[:2].replace("KK", "K"), "N")
        cell = self.cell(variable)
        forms = {"positive": ["dnorm(<real!>, @)", "dpois(@ * <positive#>)"], "unit": ["dbin(@, 9)", "dbern(@)"]}
        form = self.one_of(*forms.get(variable.kind, []), "dnorm(@, <positive#>)", "dt(@, 1, 4)")
        self.stochastic(self.declare("seen"), self.fill(form, 0).replace("@", cell), 1)

    # The parts.

    def plain(self, is_stochastic=True):
        self.enter(*["N", "N", "N", "NS", "G", "GK"] * self.is_late)
        kind = self.any_kind()
        right, variable = self.right_side(kind, is_stochastic), self.declare(kind)
        self.state(variable, **right)
        self.finish(variable, self.share_observed() if is_stochastic else None)

    def formula(self):
        self.plain(is_stochastic=False)

    def series(self):
        """The first cell has a statement of its own, and each later one may read the one before."""
        self.enter("S", "NS", "G", "SG", "K", "N")
        plate, kind, is_stochastic = list(self.active)[-1], self.any_kind(), self.maybe(0.65)
        variable, later = self.declare(kind), dict(self.active)
        self.active = later | {plate: "1"}
        self.state(variable, **self.right_side(kind, is_stochastic))
        self.active = later
        before = self.here(variable).replace("]", " - 1]")
        form = {
            "real": ("dnorm(<unit> * @ + <real!>, <positive>)", "<unit> * @ + <real>"),
            "positive": ("dgamma(4, 4 / sqrt(@ * <positive>))", "sqrt(@) * <positive>"),
            "unit": ("dbeta(1 + @, <positive> + 1)", "ilogit(@ + <real>)"),
            "binary": (self.one_of("dbern(@ * <unit>)", "dbern(@ * <unit> + (1 - @) * <unit>)"), "@ * <binary>"),
            "count": (self.one_of("dbin(<unit>, @)", "dpois(<unit> * @ + <positive>)"), "@ + <binary>"),
            "category": (f"dcat({kind == 'category' and self.prior('simplex', 'K').name}[@, ])", "K + 1 - @"),
        }[kind][not is_stochastic]
        right = {"right": self.text(form).replace("@", before), "is_stochastic": is_stochastic}
        self.state(variable, start=plate, **right if self.maybe(0.75) else self.right_side(kind, is_stochastic))
        self.finish(variable, self.share_observed() if is_stochastic else None)

    def several(self):
        kind, form = self.one_of(*SEVERAL)
        self.enter(*["G", "N"] if self.is_late else ["", "", "G", "K"])
        observed = self.share_observed()
        observed = observed if form.startswith(("dmnorm", "dmt")) else round(observed)
        right = self.text(form)
        self.stochastic(self.declare(kind, OWN_PLATES.get(kind, "K")), right, observed)

    def arrays(self):
        self.enter("", "G")
        kind, form = self.one_of(("real", "<vector>"), ("positive", "<weights>"), ("matrix", "<matrix>"))
        self.logical(kind, self.expression(form[1:-1], 2), OWN_PLATES.get(kind, "K"))

    def softmax(self):
        self.enter("K", "GK", "NK")
        weight = self.here(self.logical("positive", self.text("exp(<real>)")))
        self.logical("simplex", f"{weight} / sum({weight.replace('k]', ']')})")

    def covariance(self):
        self.enter("")
        sd, rho = self.slice("positive", "K"), self.leaf("unit")
        sd = self.logical("positive", sd, "K").name
        variable = self.declare("matrix", "KK")
        right = f"{sd}[k] * {sd}[l] * pow({rho}, abs(k - l))"
        self.statements.append(Statement((("k", "1:K"), ("l", "1:K")), f"{variable.name}[k, l]", right))
        list(reference.rows(self.statements[-1:], self.values))
        self.finish(variable)

    def ordinal(self):
        self.enter("")
        cuts = self.logical("real", self.text("sort(<real:K> + <real:K> / 3)"), "K").name
        if np.diff(self.values[cuts], axis=0).min() < 0.05:
            raise Extreme
        self.enter("N", "G")
        right = self.text(f"dordered.{self.one_of('logit', 'probit')}(<real>, {cuts})")
        self.stochastic(self.declare("grade"), right, self.one_of(1, 0.7))

    def constraint(self):
        self.enter("", "G", "N")
        how = self.one_of("dinterval", "dinterval", "dround", "dsum")
        kind = self.one_of("real", "positive", *["count"] * (how == "dsum"))
        laws = [self.text(self.one_of(*LAWS[kind])) for _ in range(1 + (how == "dsum"))]
        shares = [self.one_of(0, 0.5) * (how == "dinterval") for _ in laws]
        latent = [self.stochastic(self.declare(kind), *each) for each in zip(laws, shares, strict=True)]
        terms = list(map(self.here, latent))
        if how != "dsum" and latent[0] in self.variables:  # With another child, it would be a constrained parameter.
            self.variables.remove(latent[0])
        extra = {"dinterval": [self.one_of(self.constant(kind), "c(0.5, 1.5)")], "dround": ["0"], "dsum": []}[how]
        self.stochastic(self.declare("seen"), f"{how}({', '.join(terms + extra)})", 1)

    def trick(self):
        self.enter("", "G", "N")
        term = self.text(self.one_of("pow(<real> - <real#>, 2) / 4", "-log(<unit>)", "abs(<real>) / 2"))
        law, value = self.one_of(
            (f"dpois({term} + 1)", 0), (f"dbern(exp(-({term})) / 2)", 1), (f"dloglik(-({term}))", 0)
        )
        variable = self.declare("seen")
        self.state(variable, law, is_stochastic=True)
        self.values[variable.name][:] = value
        self.finish(variable, 1)

    def flat(self):
        self.enter("")
        mean = self.stochastic(self.declare("real"), "dflat()", 0).name
        self.enter("G", "N")
        self.stochastic(self.declare("real"), self.text(f"dnorm({mean} + <real>, <positive#>)"), 1)

    def add_part(self):
        early = [self.formula] * 8 + [self.arrays, self.softmax, self.covariance, self.flat, self.series, self.several]
        parts = [self.plain] * 12 + [self.series] * 2 + [self.several] * 2
        parts += [self.ordinal, self.constraint, self.trick] if self.is_late else early
        while not self.attempt(self.one_of(*parts)):
            pass

    def attempt(self, part, *arguments):
        saved = deepcopy((self.statements, self.variables, self.values, self.data, self.unknown))
        try:
            with np.errstate(all="ignore"):
                part(*arguments)
        except (Extreme, ValueError, np.linalg.LinAlgError, ZeroDivisionError):
            self.statements, self.variables, self.values, self.data, self.unknown = saved
            self.may_add_priors = True
            return False
        return True


def restated(statement, writer):
    """Statements that mean the same, with the innermost loop shifted, split in two, or run over a shuffled vector."""
    if not statement.loops or writer.maybe(0.75):
        return [statement]
    *outer, (index, over) = statement.loops
    low, high = over.split(":")
    if int(low) > writer.sizes[high]:
        return [statement]
    how = writer.one_of("shifted", "split", "shuffled")
    if how == "split":
        return [replace(statement, loops=(*outer, (index, part))) for part in (f"{low}:{high} - 1", f"{high}:{high}")]
    if how == "shuffled":
        order = writer.given(writer.rng.permutation(np.arange(int(low), writer.sizes[high] + 1)))
        return [replace(statement, loops=(*outer, (index, f"{order}[]")))]

    def shifted(text):
        return re.sub(rf"\b{index}\b", f"({index} - 2)", text)

    bounds = statement.bounds and tuple(map(shifted, statement.bounds))
    changes = {"target": shifted(statement.target), "right": shifted(statement.right), "bounds": bounds}
    return [replace(statement, loops=(*outer, (index, f"{low} + 2:{high} + 2")), **changes)]


def text_of(statement, arrow="<-"):
    left = f"{statement.link}({statement.target})" if statement.link else statement.target
    text = f"{left} {'~' if statement.is_stochastic else arrow} {statement.right}"
    text += " {}({}, {})".format(*statement.bounds) if statement.bounds else ""
    for index, over in reversed(statement.loops):
        text = f"for ({index} in {over}) {{ {text} }}"
    return text


@dataclass(repr=False)
class RandomModel:
    """The statements are in order and plainly named. What bugs2c is given, `code`, is reworded throughout."""

    seed: int
    statements: list[Statement]
    data: dict[str, np.ndarray]
    truth: dict[str, np.ndarray]  # the simulated values of each stochastic variable, with NaN where it is observed
    shapes: dict[str, tuple[int, ...]]  # of each variable that a statement defines
    code: str
    spelling: dict[str, str]
    is_built_with_data: bool

    def __repr__(self):
        return f"random_model({self.seed})\n{self.code}"


def random_model(seed):
    writer = Writer(seed)
    for is_late, count in ((False, writer.rng.integers(1, 5)), (True, writer.rng.integers(1, 3))):
        writer.is_late = is_late
        for _ in range(count):
            writer.add_part()
    for variable in list(writer.variables):
        if not any(re.search(rf"{variable.name}\b", s.right) for s in writer.statements) and writer.maybe(0.75):
            writer.attempt(writer.observe, variable)
    blocks = {"data": [], "model": []}
    for statement in writer.statements:
        names = set(re.findall(r"v\d+", " ".join(s.right for s in writer.statements if s.name == statement.name)))
        is_data = not statement.is_stochastic and names <= writer.data.keys() - writer.unknown.keys()
        block = blocks["data" if is_data and seed % 2 else "model"]
        block += [text_of(each, writer.one_of("<-", "<-", "=")) for each in restated(statement, writer)]
    code = "\n".join(
        "\n  ".join([f"{name} {{", *writer.rng.permutation(lines)]) + "\n}" for name, lines in blocks.items() if lines
    )
    used = dict.fromkeys(re.findall(r"\b(?:v\d+|[NGKS])\b", code))
    spelling = {name: name for name in used}
    if writer.maybe(0.3):
        spelling |= dict(zip(writer.rng.permutation(list(used)).tolist(), ODD_NAMES, strict=False))
    literals = {plate: str(size) for plate, size in writer.sizes.items() if writer.maybe(0.4)}
    code = re.sub(r"\b(v\d+|[NGKS])\b", lambda match: literals.get(match[1], spelling[match[1]]), code)
    data = {name: values for name, values in writer.data.items() if name in used or name in writer.sizes}
    shapes = {s.name: writer.values[s.name].shape[:-1] for s in writer.statements}
    spelling = {name: spelt for name, spelt in spelling.items() if name not in literals}
    return RandomModel(seed, writer.statements, data, writer.unknown, shapes, code, spelling, writer.is_built_with_data)


random_models = st.builds(random_model, st.integers(0, 2**32))
