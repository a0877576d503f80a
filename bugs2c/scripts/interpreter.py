"""Running a script: its first command settles the dialect, and each is then looked up in that dialect's table."""

import difflib
import inspect
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from bugs2c.data.files import read_source
from bugs2c.errors import BugsError, mistake
from bugs2c.scripts.classic import CLASSIC, resume
from bugs2c.scripts.jags import JAGS
from bugs2c.scripts.reading import Command, Line, parse_call, parse_words, read_lines
from bugs2c.scripts.state import Action, Include, Language, Quit, ScriptState
from bugs2c.scripts.winbugs import OPENBUGS, WINBUGS

_LANGUAGES = (WINBUGS, OPENBUGS, CLASSIC, JAGS)
_DEEPEST = 20  # scripts within scripts


class Interpreter:
    def __init__(self, script: ScriptState, language: Language | None = None, *, is_interactive: bool = False) -> None:
        self.script, self.language, self._is_interactive = script, language, is_interactive
        self.failures = 0
        self.was_stopped = False  # by the failure of an essential command

    def run(self, name: str, texts: Iterable[str], *, is_resuming: bool = False) -> None:
        """Run a whole script, or what its last checkpoint leaves. Mistakes are shown and counted."""
        try:
            lines = read_lines(name, texts)
            if is_resuming:
                lines, self.language = resume(self.script, lines), CLASSIC
            with np.errstate(all="ignore"):  # Nodes used only for output may be NaN or infinite.
                self._run_lines(lines, 0)
            if not self.script.commands:
                self.script.io.note(f"{name} holds no commands")
        except Quit:
            pass
        finally:
            try:
                if self.language and self.language.finish:
                    self.language.finish(self.script)
            finally:
                self.script.discard_model()

    def _run_lines(self, lines: Iterable[Line], depth: int) -> None:
        for line in lines:
            self.script.commands.append(line.text)
            is_essential = False
            try:
                language, command = self._understand(line)
                is_essential = command.name in language.essential
                try:
                    self._perform(language, command)
                except Include as wanted:
                    self._include(wanted.path, depth + 1)
            except (BugsError, OSError) as error:
                self._report(line, error)
                if (is_essential or not self.language) and not self._is_interactive:
                    self.was_stopped = True
                    raise Quit from None

    def _include(self, path: Path, depth: int) -> None:
        if depth > _DEEPEST:
            raise mistake(f"scripts run one another more than {_DEEPEST} deep", help="see whether one runs itself")
        self._run_lines(read_lines(str(path), read_source(path).text.split("\n")), depth)

    def _understand(self, line: Line) -> tuple[Language, Command]:
        is_call = line.is_call if self.language is None else self.language is not JAGS
        command = parse_call(line.text) if is_call else parse_words(line.text, JAGS.names)
        if self.language:
            choices = [self.language]
        elif not is_call:
            choices = [JAGS]
        elif command.name == "compile" and not "".join(command.arguments).isdigit():
            choices = [CLASSIC]
        else:
            choices = [WINBUGS, OPENBUGS, CLASSIC]
        for language in choices:
            if command.name in language.names:
                self.language = language
                return language, command
        raise _unknown(command.name, choices)

    def _perform(self, language: Language, command: Command) -> None:
        if command.name in language.idle:
            self.script.io.note(f"{command.name} has no effect: it concerns only {language.name}'s own workings")
            return
        action = language.essential.get(command.name) or language.others[command.name]
        try:
            call = inspect.signature(action).bind(self.script, *command.arguments, **command.options)
        except TypeError:
            raise mistake(f"{command.name} takes {_usage(action)}") from None
        action(*call.args, **call.kwargs)

    def _report(self, line: Line, error: Exception) -> None:
        error = error if isinstance(error, BugsError) else mistake(str(error))
        place = f"{line.script}:{line.number}"
        if error.place:  # of its own, in another file
            text = f"{error}\n  note: met at {place}, by {line.text}"
        else:
            heading, *advice = str(error).split("\n")
            text = "\n".join([f"{place}: {heading}", f"  {line.number} | {line.text}", *advice])
        self.failures += 1
        self.script.io.log.append(text)
        print(text, file=sys.stderr)


def _unknown(name: str, choices: list[Language]) -> BugsError:
    cause = f"{choices[0].name} has no command {name}" if len(choices) == 1 else f"there is no command {name}"
    if owners := [language.name for language in _LANGUAGES if name in language.names]:
        return mistake(cause, note=f"it belongs to {' and '.join(owners)}, and a script keeps to one dialect")
    near = difflib.get_close_matches(name, [known for language in choices for known in language.names], 1)
    return mistake(cause, help=f"did you mean {near[0]}?" if near else "")


def _usage(action: Action) -> str:
    parts = []
    for name, parameter in list(inspect.signature(action).parameters.items())[1:]:
        text = f"{name}(...)" if parameter.kind is parameter.KEYWORD_ONLY else name.lstrip("_")
        parts.append(text if parameter.default is parameter.empty else f"[{text}]")
    return ", ".join(parts) or "no arguments"
