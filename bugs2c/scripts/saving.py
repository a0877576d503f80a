"""A script's whole run in one file: its model, data, chains and monitors. The file is NumPy's, and holds no code."""

import json
import zipfile
from typing import Any

import numpy as np

from bugs2c.data import Array, document_from_text
from bugs2c.errors import mistake
from bugs2c.sampling.compilation import Request
from bugs2c.scripts.recorders import Recorder
from bugs2c.scripts.run import Run
from bugs2c.scripts.session import Session
from bugs2c.writing import staged


def save_run(session: Session, file: str) -> None:
    run, path = session.run, session.desk.path(file)
    arrays: dict[str, Any] = {}

    def stored(array: np.ndarray[Any, Any]) -> str:
        arrays[key := f"array{len(arrays)}"] = array
        return key

    source = run.request.document.program.source
    record = {
        "model": [run.request.name, source.name, source.text, run.request.dialect],
        "data": {name: stored(array.values) for name, array in run.data.items()},
        "chains": [stored(np.frombuffer(state, np.uint8)) for state in run.start().states()],
        "progress": [run.seed, run.iteration, run.is_tuned],
        "recorders": [vars(recorder) for recorder in run.recorders],
    }
    text = json.dumps(record, default=stored)
    with staged(path.parent) as scratch, (scratch / path.name).open("wb") as output:
        np.savez(output, record=text, **arrays)


def restore_run(session: Session, file: str) -> None:
    path = session.desk.source(file)
    try:
        with np.load(path) as arrays:
            record = json.loads(arrays["record"].item())
            data = {name: Array(arrays[key]) for name, key in record["data"].items()}
            chains = [arrays[key].tobytes() for key in record["chains"]]
            recorders = [_recorder(fields, arrays) for fields in record["recorders"]]
            (name, source, text, dialect), (seed, iteration, is_tuned) = record["model"], record["progress"]
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
        raise mistake(f"{path} is not a run that bugs2c saved", note="OpenBUGS's own files cannot be read") from None
    session.discard_model()
    session.document, session.data = document_from_text(text, source), data
    run = Run(Request(name, session.document, data, dialect, ()), len(chains), seed, session.desk.note)
    run.start(chains)
    run.iteration, run.is_tuned, run.recorders = iteration, is_tuned, recorders
    session.compiled = run


def _recorder(fields: dict[str, Any], arrays: Any) -> Recorder:
    fields |= {key: [arrays[name] for name in fields[key]] for key in ("kept", "sums")}
    fields["cells"] = [tuple(cell) for cell in fields["cells"]]
    fields["shapes"] = {name: tuple(shape) for name, shape in fields["shapes"].items()}
    return Recorder(**fields)
