"""All that is asked of one random model. It is compiled once, with the probes in its library."""

import ctypes
import re
import shutil
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy import stats

import bugs2c
from bugs2c.compilation.request import read_request
from bugs2c.native.builder import Stored, build_library
from bugs2c.native.handles import Chain, Monitor
from bugs2c.native.toolchain import find_toolchain

from . import reference
from .jags import run_jags

PROBES = [Path(__file__).with_name("probe.c"), Path(__file__).parents[1] / "updates" / "probe.c"]
assert_close = partial(np.testing.assert_allclose, rtol=1e-6, atol=1e-6)


class Subject:
    def __init__(self, model):
        self.model = model
        self.data = {model.spelling[name]: values for name, values in model.data.items() if name in model.spelling}
        request = read_request(None, self.data if model.is_built_with_data else None, None, model.code)
        code = request.translate() + "".join(path.read_text() for path in PROBES)
        library = build_library("random", code, find_toolchain(), Stored(model.code)).library
        self.compiled, self.probes = bugs2c.load(library), ctypes.CDLL(str(library))
        self.probes.joint.restype = self.probes.move_colour.restype = ctypes.c_double
        self.probes.log_kernel.restype = self.probes.target_error.restype = ctypes.c_double
        self.bound = self.compiled.prepare(self.data, []).model
        self.monitor = Monitor(self.bound, [*(model.spelling[name] for name in model.shapes), "deviance"])
        chain = Chain(self.bound, {}, 1, 0)
        self.barren = {
            name: np.reshape(
                [self.probe("is_barren", chain, model.spelling[name].encode(), k) for k in range(values.size)],
                values.shape,
            ).astype(bool)
            & ~np.isnan(values)
            for name, values in model.truth.items()
        }

    def probe(self, name, *arguments):
        def pointer(chain):
            return ctypes.c_void_p(int(self.compiled.library.ffi.cast("uintptr_t", chain.handle)))

        return getattr(self.probes, name)(*(pointer(a) if isinstance(a, Chain) else a for a in arguments))

    def values(self, rows):
        """What the monitor has recorded, as the reference wants it: by plain name, with the states last."""
        sizes = [int(np.prod(shape)) for shape in self.model.shapes.values()]
        parts = np.split(np.transpose(rows), np.cumsum(sizes))
        return {
            name: part.reshape(*shape, -1)
            for (name, shape), part in zip(self.model.shapes.items(), parts, strict=False)
        }

    def laws(self, rows):
        """Each stochastic node in these states, with its value. The logical nodes are then compared too."""
        recorded = self.values(rows)
        values = {name: x[..., None] for name, x in self.model.data.items()}
        values |= {name: x.copy() for name, x in recorded.items()}
        for statement, where, law, ends in reference.rows(self.model.statements, values):
            yield statement, where, law, ends, values[statement.name][where]
        for name, found in recorded.items():
            assert_close(found, values[name], err_msg=f"the value of {self.model.spelling[name]}")

    def densities(self, rows):
        """The joint log density, without the barren cells, and the deviance."""
        joint, deviance = np.zeros((2, len(rows)))
        latent = {}  # the law of each unknown cell
        for statement, where, law, ends, x in self.laws(rows):
            if self.barren[statement.name][where].all():
                continue
            term = reference.log_density(statement, law, x, ends)
            joint += term
            is_seen = np.isnan(self.model.truth[statement.name][where])
            if statement.law in ("dinterval", "dround"):
                censored = latent.get((re.search(r"v\d+", statement.right)[0], str(where)))
                deviance -= 2 * np.log(censored.mass(*law.interval(x))) if censored else 0
            elif is_seen.any():
                deviance -= 2 * (term if is_seen.all() else law.log_marginal(x, is_seen))
            elif statement.bounds and statement.bounds[0] != "T" and self.is_observation(statement.name, where):
                deviance -= 2 * np.log(law.mass(*ends))
            else:
                latent[statement.name, str(where)] = law
        return joint, deviance

    def is_observation(self, name, where):
        """Whether bugs2c takes these bounds for censoring, and not for those of a top-level prior."""
        offset = np.arange(self.model.truth[name].size).reshape(self.model.truth[name].shape)[where]
        return offset in [at for _, at in Monitor(self.bound, [f"deviance({self.model.spelling[name]})"]).cells]

    def forcing_gradient(self):
        """The choice of updates that makes a chain use HMC, if it has a target."""
        for name in self.model.truth:
            updates = f"{self.model.spelling[name]}=gradient"
            try:
                bound = self.compiled.prepare(self.data, [], updates=updates).model
            except bugs2c.BugsError:
                continue
            if not (np.isnan(self.model.truth[name]) | self.barren[name]).all():
                return updates, bound
        return None, None


def check_densities(subject):
    """The joint density, the deviance and every logical node against scipy, and full conditionals against the joint."""
    chains = [Chain(subject.bound, {}, 1, number) for number in range(4)]
    joints = []
    for chain in chains:
        chain.adapt(30)
        joints.append(subject.probe("joint", chain))
    rows, changes = [chain.read(subject.monitor) for chain in chains], []
    joint, deviance = subject.densities(rows)
    kernels = [subject.probe("log_kernel", chain) for chain in chains]
    assert np.isfinite(joint).all(), "a chain is in an impossible state"
    assert_close(np.diff(joints), np.diff(joint), err_msg="the joint density")
    assert_close(np.diff(kernels), np.diff(joint), err_msg="the joint density less constants")
    assert_close(np.array(rows)[:, -1], deviance, err_msg="the deviance")

    saved, moved = chains[0].save(), []
    for colour in range(min(subject.probe("colour_count", chains[0]), 24)):
        chain = Chain.restore(subject.bound, saved)
        change = subject.probe("move_colour", chain, chains[1], colour)
        if np.isfinite(subject.probe("joint", chain)):
            changes.append(change)
            moved.append(chain.read(subject.monitor))
    if moved:
        expected = subject.densities(moved)[0] - joint[0]
        has_rounded = np.isneginf(expected) & (np.array(changes) < -25)  # the reference's 1 - p is 0 beyond e^-37
        assert_close(changes, np.where(has_rounded, changes, expected), err_msg="the full conditionals")


def check_log_density(subject):
    """The density that optimisers get: its gradient against differences, and its value if nothing is marginalised."""
    try:
        density = subject.compiled.log_density(subject.data, jacobian=False)
    except bugs2c.BugsError as error:
        assert "has no log density" in str(error)
        return False
    chain = Chain(subject.bound, {}, 2, 0)
    chain.adapt(30)
    spelt = subject.model.spelling
    state = {spelt[name]: x for name, x in subject.values([chain.read(subject.monitor)]).items()}
    point = density.point({name: state[name] for name in density.natural(density.point())})
    direction = np.random.default_rng(0).normal(size=len(point))
    above, below = (density(point + step * direction) for step in (1e-6, -1e-6))
    slope = density.with_gradient(point)[1] @ direction
    assert_close(slope, (above - below) / 2e-6, rtol=1e-4, atol=1e-4, err_msg="the gradient")
    if not any(variable.is_discrete and variable.unknown for variable in subject.bound.variables):
        points = [point + step * direction for step in (0, 0.01, 0.03)]
        names = [*(spelt[name] for name in subject.model.shapes), "deviance"]
        rows = [np.concatenate([x.ravel() for x in density.natural(at, names).values()]) for at in points]
        assert_close(np.diff(list(map(density, points))), np.diff(subject.densities(rows)[0]), err_msg="the density")
    return True


def check_tuned_gradient(subject, bound):
    chain = Chain(bound, {}, 3, 0)
    chain.adapt(None)
    for target in range(subject.probe("target_count", chain)):
        errors = []
        for _ in range(3):  # a kink can spoil one
            chain.draw(Monitor(bound, []), np.empty((5, 0)), 1)
            errors.append(subject.probe("target_error", chain, target))
        errors = [error for error in errors if error != -1]
        assert not errors or any(error < 1e-3 for error in errors), f"the gradient of a target is off by {errors}"


def check_forward_draws(subject):
    """Given its parents, each barren cell has its own distribution."""
    if not any(cells.any() for cells in subject.barren.values()):
        return
    chain, rows, levels = Chain(subject.bound, {}, 4, 0), np.empty((300, len(subject.monitor.cells))), {}
    chain.adapt(30)
    chain.draw(subject.monitor, rows, 1)
    rng = np.random.default_rng(0)
    for statement, where, law, (low, high), x in subject.laws(rows):
        if isinstance(law, reference.BoundDistribution) and subject.barren[statement.name][where].all():
            atom = law.mass(x, x) if law.is_discrete else 0
            u = (law.mass(low, x) - rng.random(300) * atom) / law.mass(low, high)
            has_law = np.broadcast_to(law.mass(low, high) > 0, u.shape)  # random parents can leave bounds no mass
            levels.setdefault(statement, []).extend(u[has_law])
    for statement, u in levels.items():
        assert stats.kstest(u, "uniform").pvalue > 1e-7, f"the draws of {subject.model.spelling[statement.name]}"


def _chances(draws, cuts, batches):
    """From draws (cell, chain, draw): the chance that each cell lies below each of its cuts, and its variance."""
    means = (draws <= cuts[..., None, None]).reshape(*cuts.shape, draws.shape[1] * batches, -1).mean(axis=-1)
    return means.mean(axis=-1), means.var(axis=-1, ddof=1) / means.shape[-1]


def _distance(first, second):
    return np.abs(first[0] - second[0]) / np.sqrt(first[1] + second[1] + 1e-6)


def check_posteriors(subject, updates, uses_jags):
    """Each sampler against plain Gibbs. What looks wrong in a short run is judged by the spread of many long chains."""
    model, cells = subject.model, {}
    for name, values in model.truth.items():
        unknown = np.argwhere(~np.isnan(values))
        for index in unknown[:: 1 + len(unknown) // 4]:
            subscripts = f"[{','.join(map(str, index + 1))}]" * bool(values.ndim)
            cells[name + subscripts] = model.spelling[name] + subscripts

    def ours(updates, chains, draws):
        options = {"chains": chains, "draws": draws, "seed": draws + len(updates or ""), "threads": 1}
        fit = subject.compiled.sample(subject.data, monitor=cells.values(), updates=updates, **options)
        return np.array([fit[cell] for cell in cells.values()])

    def theirs(chains, draws):
        found = run_jags(model, cells, chains, draws * 2 // 5)
        return found and np.array([found.get(cell, found.get(cell.partition("[")[0])) for cell in cells])

    samplers = {"the default plan": partial(ours, None)}
    samplers |= {"HMC": partial(ours, updates)} if updates else {}
    samplers |= {"JAGS": theirs} if uses_jags and shutil.which("jags") else {}
    if not cells:
        return []
    compared, plain, long_plain = [], ours("gibbs", 2, 2500), cache(partial(ours, "gibbs", 10, 4000))
    cuts = np.quantile(plain, [0.1, 0.5, 0.9], axis=(1, 2), method="lower")
    for name, sample in samplers.items():
        if (short := sample(2, 2500)) is None:
            continue
        suspects = _distance(_chances(plain, cuts, 10), _chances(short, cuts, 10)) > 3.7
        if suspects.any():
            right = _chances(long_plain(), cuts, 1)
            if right[1].max() > 0.02**2 or (long := sample(10, 4000)) is None:
                continue  # Gibbs itself mixes too slowly to be the judge
            distance = _distance(right, _chances(long, cuts, 1)) * suspects
            worst = list(cells.values())[distance.max(axis=0).argmax()]
            assert distance.max() < 6, f"{name} and Gibbs differ on {worst} by {distance.max():.1f} standard errors"
        compared.append(name)
    return compared


@np.errstate(all="ignore")
def check(model, uses_jags=True):
    """Returns the names of the checks that only some models allow, and this one did."""
    subject = Subject(model)
    check_densities(subject)
    check_forward_draws(subject)
    has_density = check_log_density(subject)
    updates, bound = subject.forcing_gradient()
    if bound:
        check_tuned_gradient(subject, bound)
    return ["the log density"] * has_density + check_posteriors(subject, updates, uses_jags)
