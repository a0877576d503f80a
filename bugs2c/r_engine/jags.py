"""What the stand-in for rjags asks for. Its model is a paced run of JAGS's script language."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from bugs2c.analysis.convergence.verdict import DEFAULT_ESS, Verdict
from bugs2c.compilation.request import read_request
from bugs2c.data import gather
from bugs2c.data.model_names import ModelNames
from bugs2c.data.r_values import RValue
from bugs2c.data.rds import read_members
from bugs2c.data.values import Floats, Reading, number_text
from bugs2c.errors import BugsError, mistake
from bugs2c.notes import Notes
from bugs2c.run.notes import chain_doubts
from bugs2c.run.settings import MOST_CHAINS, whole
from bugs2c.scripts import generators
from bugs2c.scripts.jags_layout import made_by_data_block, observation_names, samplers
from bugs2c.scripts.jags_monitors import by_observation, monitor_array, recorder_of, set_monitor
from bugs2c.scripts.run import Run

_GENERATOR_FIELDS = (".RNG.name", ".RNG.seed", ".RNG.state")
_POOLED = ("pD", "popt", "WAIC")  # monitors that are not of a node


class JagsModel:
    def __init__(
        self,
        file: str | None,
        code: str | None,
        data: RValue,
        inits: RValue,
        seed: int | None,
        iteration: int,
        is_paced: bool,
    ) -> None:
        """`inits` has a list for each chain. `seed` is that of the data block, when a model is compiled again."""
        chains = [chain for _, chain in inits.members or ()]
        whole("n.chains", len(chains), 1, MOST_CHAINS)
        self._generators, seeds = zip(*map(_generator, chains), strict=True)
        program = read_request(file, None, "jags", code).document.program
        self._names, self._unused, self._logger = ModelNames(program), list[str](), Notes()
        request = read_request(file, self._used(data, 'Unused variable "{}" in data'), "jags", code)
        seed = seeds[0] % 2**31 if seed is None else seed
        self._run = run = Run(request, len(chains), seed, self._note, is_paced=is_paced)
        for number, chain in enumerate(chains):
            given = gather(self._used(chain, f'Unused initial value for "{{}}" in chain {number + 1}'), program)
            self._note(*given.notes)
            run.set_inits(number, given.values)
            run.set_seed(number, seeds[number])
        run.session.start()
        run.iteration = iteration

    def _note(self, *notes: str) -> None:
        self._logger.say(notes)

    def _used(self, values: RValue, complaint: str) -> Reading:
        members = [(name, value) for name, value in values.members or () if name not in _GENERATOR_FIELDS]
        self._unused += [complaint.format(name) for name, _ in members if not self._names.uses(name)]
        return read_members(replace(values, members=tuple(each for each in members if self._names.uses(each[0]))))

    def describe(self) -> dict[str, object]:
        run, variables = self._run, self._run.model.variables
        return {
            "unused": tuple(self._unused),
            "seed": run.seed,
            "given": tuple(run.data),
            "made": made_by_data_block(run),
            "variables": tuple(dict.fromkeys([*run.data, *(each.name for each in variables)])),
            "observed": sum(each.observed for each in variables),
            "unknown": sum(each.unknown for each in variables),
        }

    def state(self) -> dict[str, object]:
        run = self._run
        chains = [
            {".RNG.state": np.array(generators.chain_state(run, chain, generator), np.int32)}
            | dict(sorted(run.state(chain).items()))
            | {".RNG.name": generator}
            for chain, generator in enumerate(self._generators)
        ]
        return {"chains": chains, "iteration": run.iteration}

    def samplers(self) -> list[tuple[str, str]]:
        return samplers(self._run)

    def update(self, iterations: int) -> int:
        with self._undone_on_failure():
            self._run.update(whole("n.iter", iterations, 0))
        return self._run.iteration

    def sample(self, names: RValue, types: RValue, iterations: int, thin: int) -> dict[str, object]:
        """A monitor that cannot be set has a refusal in place of its values."""
        run, wanted = self._run, list(zip(names.strings, types.strings, strict=True))
        with self._undone_on_failure():
            refusals = [self._set_monitor(name, type, whole("thin", thin, 1)) for name, type in wanted]
            if not all(refusals):
                run.update(whole("n.iter", iterations, 1))
            monitors = [
                {"refusal": refusal} if refusal else self._monitored(name, type)
                for (name, type), refusal in zip(wanted, refusals, strict=True)
            ]
            return {"monitors": monitors, "failure": self._failure()}

    def _set_monitor(self, name: str, type: str, thin: int) -> str:
        try:
            if name not in _POOLED and not self._run.nodes([name]).cells:
                return f"the model does not define {name}"
            set_monitor(self._run, "deviance" if self._is_waic(name, type) else name, type, thin)
        except BugsError as error:
            return str(error).removeprefix("error: ")
        return ""

    def _is_waic(self, name: str, type: str) -> bool:
        return (name, type) == ("WAIC", "mean") and not self._names.uses(name)

    def _monitored(self, name: str, type: str) -> dict[str, object]:
        if self._is_waic(name, type):  # the variance of each observation's log likelihood
            shares = recorder_of(self._run, "deviance", type)
            return {"values": shares.variances.mean(axis=0) * shares.count / max(1, shares.count - 1) / 4, "axes": ()}
        recorder = recorder_of(self._run, name, type)
        values, axes = monitor_array(recorder, "".join(name.split()))
        observations = None if axes else tuple(observation_names(self._run, by_observation(recorder)[0]))
        return {"values": values, "axes": tuple(axes), "observations": observations}

    def _failure(self) -> str | None:
        """The verdict on the traces, unless it is good or they are too few to judge."""
        fits = [each.fit(each.columns(None)) for each in self._run.of_kind("trace")]
        if not fits:
            return None
        draws, names = np.concatenate([fit.draws for fit in fits], axis=2), [n for fit in fits for n in fit.names]
        verdict = Verdict(draws, names, DEFAULT_ESS, chain_doubts(self._run.session.pool.diagnostics()))
        return str(verdict) if verdict.has_enough_draws and not verdict.converged else None

    @contextmanager
    def _undone_on_failure(self) -> Iterator[None]:
        """After Ctrl-C the chains have stopped at different iterations, so all go back to where they were."""
        run, session = self._run, self._run.session
        states, made, is_tuned, iteration = session.pool.states(), session.iterations, session.is_tuned, run.iteration
        try:
            yield
        except BaseException:
            session.discard_chains()
            session.restore(states, made, is_tuned=is_tuned)
            run.iteration = iteration
            run.forget_pace()
            raise
        finally:
            run.recorders = []


def _generator(inits: RValue) -> tuple[str, int]:
    """The name of a chain's generator, and the seed that stands for it."""
    name, *seeds = (dict(inits.members or ()).get(field) for field in _GENERATOR_FIELDS)
    generator = name.strings[0] if name and name.strings else generators.DEFAULT_GENERATOR
    if generator not in generators.STATE_SIZES:
        raise mistake(f"there is no generator {generator}", help=f"choose from {', '.join(generators.STATE_SIZES)}")
    words = [number_text(number) for each in seeds if each and each.numbers is not None for number in each.numbers]
    return generator, generators.seed_from([generator, *words]) if words else generators.fresh_seed()


def parallel_seeds(generator: str, chains: int) -> list[dict[str, object]]:
    states = (generators.state_from(f"{generators.fresh_seed()} {chain}", generator) for chain in range(chains))
    return [{".RNG.name": generator, ".RNG.state": np.array(state, np.int32)} for state in states]


def read_data(file: str) -> dict[str, Floats]:
    return {name: array.values for name, array in gather(file).values.items()}
