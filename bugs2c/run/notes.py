"""What the chains have to say to the user."""

from collections.abc import Sequence

from bugs2c.notes import PREFIX


def chain_notes(reports: Sequence[Sequence[str]]) -> list[str]:
    """The notes in the chains' reports. One that only some chains made says which."""
    makers: dict[str, list[str]] = {}
    for number, report in enumerate(reports, 1):
        for line in dict.fromkeys(report):
            if line.startswith(PREFIX):
                makers.setdefault(line.removeprefix(PREFIX), []).append(str(number))
    return [
        text
        if len(chains) == len(reports)
        else f"{'chains' if len(chains) > 1 else 'chain'} {', '.join(chains)}: {text}"
        for text, chains in makers.items()
    ]


def without_notes(report: Sequence[str]) -> str:
    return "\n".join(line for line in report if not line.startswith(PREFIX))
