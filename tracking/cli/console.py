"""Standard output, on which users' text stays text."""

from rich.console import Console

console = Console(markup=False, highlight=False, emoji=False)
if not console.is_terminal:
    console.width = 200  # A file or a pipe has room for whole rows.


def say(text: str) -> None:
    console.print(text, soft_wrap=True)
