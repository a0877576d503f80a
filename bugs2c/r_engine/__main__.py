"""Serves one R process until that closes the pipe. R's side is r/bugs2c/R/engine.R.

R writes NUMBER.request in a folder of its own and sends the line NUMBER; the answer appears there as NUMBER.reply.
Meanwhile NUMBER.progress may say how far it has come. The line "cancel NUMBER" interrupts that request.
"""

import _thread
import gc
import inspect
import logging
import os
import queue
import signal
import sys
import threading
import traceback
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Starting its threads would cost as much as a small run.

import numpy as np

from bugs2c.data.includes import INCLUDE_PATH
from bugs2c.data.r_values import RValue
from bugs2c.errors import BugsError
from bugs2c.notes import LOGGER
from bugs2c.r_engine import analyses, fits, jags, wire
from bugs2c.resources import VERSION
from bugs2c.run import progress
from bugs2c.system import hide_console

_FUNCTIONS: dict[str, Any] = {
    "version": lambda: VERSION,
    "process": os.getpid,
    "sample": fits.RFit,
    "summary": fits.summary,
    "compare": analyses.compare_stored,
    "bayes_factors": analyses.bayes_factors_of_stored,
    "jags_model": jags.JagsModel,
    "parallel_seeds": jags.parallel_seeds,
    "read_data": jags.read_data,
}


class _NoteCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.notes.append(record.getMessage())


def _take_input() -> int:
    """Move the pipe off standard input. On Windows, a library that looks there as it loads would wait for our read."""
    pipe = os.dup(0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


class Engine:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._objects: dict[int, object] = {}
        self._keys = count(1)
        self._requests: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._running = self._cancelled = ""  # numbers of requests
        self._collector = _NoteCollector()

    def serve(self) -> None:
        gc.set_threshold(200_000)  # Imports make many objects and no garbage.
        LOGGER.handlers = [self._collector]
        signal.signal(signal.SIGINT, self._interrupt)
        threading.Thread(target=self._listen, args=[_take_input()], daemon=True).start()
        if self._requests.empty():  # R has started this ahead of need, so the first model need not wait for it.
            import_module("bugs2c.compiler")
        while True:
            number = self._requests.get()
            request = self._folder / f"{number}.request"
            with request.open("rb") as file:
                fields = dict(wire.read(file).members or ())
            progress.LISTENER.set(request.with_suffix(".progress").write_text)
            reply = self._answer(number, fields) | {"notes": tuple(self._collector.notes)}
            self._collector.notes.clear()
            request.unlink()  # Were it overwritten, ext4 would send the reply to the disk at once.
            with request.open("wb") as file:
                wire.write(file, reply)
            request.replace(request.with_suffix(".reply"))
            del fields, reply

    def _listen(self, descriptor: int) -> None:
        with open(descriptor, "rb") as pipe:
            for line in pipe:
                *is_cancel, number = line.decode().split()
                if is_cancel:
                    self._cancelled = number
                    _thread.interrupt_main()
                else:
                    self._requests.put(number)
        os._exit(0)  # R has ended, so nobody wants what the chains are doing.

    def _interrupt(self, *_: object) -> None:
        """A terminal's Ctrl-C comes here too, but only R knows whether it concerns a request."""
        if self._running and self._running == self._cancelled:
            self._running = ""
            raise KeyboardInterrupt

    def _answer(self, number: str, fields: dict[str, RValue]) -> dict[str, object]:
        try:
            try:
                self._running = number
                self._interrupt()
                with np.errstate(all="ignore"):  # Nodes used only for output may be NaN or infinite.
                    return self._perform(fields)
            finally:
                self._running = ""
        except KeyboardInterrupt:
            return {"error": {"message": "interrupted", "code": "cancelled"}}
        except BugsError as error:
            place = error.place._asdict() if error.place else {}
            message = str(error).removeprefix("error: ")
            return {"error": {"message": message, "cause": error.cause, "code": error.code, **place}}
        except MemoryError:
            return {"error": {"message": "out of memory", "code": "no_memory"}}
        except Exception:
            return {"error": {"message": f"internal error in bugs2c:\n{traceback.format_exc()}", "code": "internal"}}

    def _perform(self, fields: dict[str, RValue]) -> dict[str, object]:
        """A parameter that is annotated as an RValue gets R's value whole, and any other its plain equivalent."""
        for _, released in fields["released"].members or ():
            self._objects.pop(wire.plain(released), None)
        os.chdir(wire.plain(fields["folder"]))
        os.environ[INCLUDE_PATH] = wire.plain(fields["include_path"])
        name, key = wire.plain(fields["name"]), wire.plain(fields["key"])
        function = getattr(self._objects[key], name) if key else _FUNCTIONS[name]
        whole = [name for name, each in inspect.signature(function).parameters.items() if each.annotation is RValue]
        arguments = fields["arguments"].members or ()
        result = function(**{name: value if name in whole else wire.plain(value) for name, value in arguments})
        if not inspect.isclass(function):
            return {"value": result}
        self._objects[key := next(self._keys)] = result
        return {"value": key}


if __name__ == "__main__":
    hide_console(unless_shared_with=int(sys.argv[2]))  # Rgui and RStudio open one for any pipe that they write to.
    Engine(Path(sys.argv[1])).serve()
