"""A copy of a script's model that gives the density of other values than the data, which a chain cannot.

After `y[i] ~ dnorm(m[i], tau)` it has, for each trial k, in effect

    ratio[k, i] <- logdensity.norm(trial[k, i], m[i], tau) - logdensity.norm(y[i], m[i], tau)
"""

from collections.abc import Mapping
from dataclasses import replace

from bugs2c.api.compilation import compile_request
from bugs2c.compilation.parse_cache import program_in
from bugs2c.draws.nodes import Shape
from bugs2c.errors import BugsError, Source, mistake
from bugs2c.native.handles import BoundModel
from bugs2c.scripts.run import Run
from bugs2c.syntax.relations import relations
from bugs2c.syntax.tree import Expression, Program, Range, Stochastic

TRIAL, RATIO = "bugs2c.trial.", "bugs2c.ratio."  # Each is followed by the observed variable's name.
_NUMBER = "bugs2c.number"


def model_with_trials(run: Run, observed: Mapping[str, Shape], count: int) -> BoundModel:
    program = run.request.document.program
    source = Source(program.source.name, _text_with_trials(program, observed, count))
    try:
        document = replace(run.request.document, program=program_in(source))
        library = compile_request(replace(run.request, document=document)).library
        return BoundModel(library, run.data, None, run.seed)
    except BugsError as error:
        raise mistake("pD and popt are not available for this model's observations", note=error.cause) from None


def _text_with_trials(program: Program, observed: Mapping[str, Shape], count: int) -> str:
    each_trial = f"for ({_NUMBER} in 1:{count})"
    trials = " ".join(_trials(name, shape) for name, shape in observed.items())
    additions = {program.statements[0].span.start: f"{each_trial} {{ {trials} }} "}
    for relation in relations(program.statements):
        if isinstance(statement := relation.statement, Stochastic) and relation.name in observed:
            additions[statement.span.end] = f" {each_trial} {{ {_ratio(statement, len(observed[relation.name]))} }} "
    text = program.source.text
    for position in sorted(additions, reverse=True):
        text = text[:position] + additions[position] + text[position:]
    return text


def _trials(name: str, shape: Shape) -> str:
    """Cells under dflat keep what is put in them, where those under a proper prior would be drawn afresh."""
    indices = [f"bugs2c.index{dimension}" for dimension in range(len(shape))]
    text = f"{TRIAL}{name}[{', '.join([_NUMBER, *indices])}] ~ dflat()"
    for index, size in zip(indices, shape, strict=True):
        text = f"for ({index} in 1:{size}) {{ {text} }}"
    return text


def _ratio(statement: Stochastic, rank: int) -> str:
    target, distribution, bounds = statement.target, statement.distribution, statement.bounds
    subscripts = target.subscripts or (None,) * rank
    cells = ", ".join([_NUMBER, *(subscript.span.text if subscript else "" for subscript in subscripts)])
    first_cell = ", ".join([_NUMBER, *map(_first_index, subscripts)])
    trial = f"{TRIAL}{target.name}[{cells}]"

    def log_density(value: str) -> str:
        arguments = [value, *(argument.span.text for argument in distribution.arguments)]
        return f"logdensity.{distribution.name.removeprefix('d')}({', '.join(arguments)})"

    ratio = f"{log_density(trial)} - {log_density(target.span.text)}"
    if bounds and bounds.kind == "T":
        ratio += f" + log({trial} >= ({bounds.low.span.text}))" if bounds.low else ""
        ratio += f" + log({trial} <= ({bounds.high.span.text}))" if bounds.high else ""
    return f"{RATIO}{target.name}[{first_cell}] <- {ratio}"


def _first_index(subscript: Expression | None) -> str:
    if subscript is None:
        return "1"
    return (subscript.low if isinstance(subscript, Range) else subscript).span.text
