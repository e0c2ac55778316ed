"""The `shallownet` command, and how it reports failure."""

import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import click

from shallownet.cli import queries
from shallownet.cli.demo import demo
from shallownet.cli.train import Train

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports those signals
_KEYWORD = re.compile(r"\b((?:with|[Pp]ass|or|and|as|else) |: )([a-z_]+)=")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="shallownet", prog_name="shallownet")
def command() -> None:
    """Train shallow neural models on a CPU, and use them. Try `shallownet demo` first."""


for each in (demo, Train("train", help=Train.__doc__), *queries.COMMANDS):
    command.add_command(each)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            command.main(arguments, "shallownet", standalone_mode=False)
            sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        _report("error", error.format_message())
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        _report("error", "interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return _PIPE_CLOSED
    except Exception as error:
        _report("error", _cause(error))
        return 1
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError) and error.args:
        return str(error.args[0])
    if isinstance(error, OSError) and error.strerror:
        return error.strerror + (f": {error.filename}" if error.filename else "")
    return str(error) or type(error).__name__


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    _report("warning", str(message))


def _report(kind: str, message: str) -> None:
    """On one line, and with Python's keywords spelled as options."""
    message = re.sub(r", in \w+\.read or \w+\.from_frame", "", " ".join(message.split()))
    message = _KEYWORD.sub(lambda m: f"{m[1]}--{m[2].replace('_', '-')}=", message)
    message = re.sub(r"(--[a-z-]+)=(?=[ ,.]|$)", r"\1", message)
    click.echo(f"shallownet: {kind}: {message}", err=True)
