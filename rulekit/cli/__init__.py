"""The command line. Each command is the `command` of the module with its name."""

import gc
import importlib
import keyword
import logging
import os
import sys
import traceback

import click

import rulekit
from rulekit.base.atomic import lack_of_room
from rulekit.base.errors import PluginError, RulekitError
from rulekit.base.signals import unwinding_on_termination
from rulekit.cli.messages import show_messages

# Summaries stand here so that `rulekit --help` imports no command.
_COMMANDS = {
    "fit": "Learn a tree or a rule list from a table, and print its rules.",
    "import": "Turn another tool's model into a rulekit model.",
    "distil": "Learn a few rules that imitate any model, or a column of scores.",
    "export": "Write a model as SQL, Python, rules or another target.",
    "predict": "Apply a model to a table.",
    "evaluate": "Measure a model, and each of its rules, on a table.",
    "diff": "Show where two models disagree, or prove that they never do.",
    "verify": "Run exported code on a real engine, and compare it with the model.",
    "report": "Write an HTML page on a model.",
    "monitor": "Check whether newer rows have drifted.",
    "explain": "Show how every column scored at a node of a tree.",
    "compare": "Cross-validate learners, algorithms or criteria on a table.",
    "build": "Fit, verify and export everything that rulekit.toml names.",
    "plugins": "List the learners, importers, criteria, targets and other plugins.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            raise click.UsageError(str(rulekit.unknown("command", cmd_name, _COMMANDS)))
        module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        command: click.Command = importlib.import_module(f"rulekit.cli.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(
    "rulekit",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(rulekit.__version__, prog_name="rulekit")
def _rulekit() -> None:
    """Learn decision trees and rule lists from tables, and compile them to exact code.

    \b
    rulekit fit churn.csv --target churn -o model.json
    rulekit export model.json --to sql --dialect postgres
    rulekit predict model.json new.csv
    """


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit status. An error is one line on standard error."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a code page may not hold the names in code and messages
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        with show_messages(logging.INFO):
            # A glob is one table, so click must not expand it as it would on Windows.
            status = _rulekit.main(arguments, "rulekit", standalone_mode=False, windows_expand_args=False)
            sys.stdout.flush()
        return status if isinstance(status, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return _fail(error.format_message(), 2)
    except RulekitError as error:
        if isinstance(error, PluginError) and error.__cause__:
            traceback.print_exception(error.__cause__)
        return _fail(str(error), 1)
    except click.Abort:
        return 130
    except BrokenPipeError:  # as in `rulekit predict ... | head`
        return 1
    except OSError as error:
        return _fail(_describe(error), 1)


def run() -> int:
    """`main`, in a process of its own. Imports make many objects and no garbage, so collect seldom."""
    gc.set_threshold(200_000)
    with unwinding_on_termination():
        status = main()
    try:
        sys.stdout.flush()
    except OSError:  # `main` has dealt with it, but Python would try again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()  # spares the collections at exit
    return status


def _describe(error: OSError) -> str:
    if error.filename is None and (cause := lack_of_room(error)):
        return f"Cannot write the output: {cause}."
    return f"Cannot use {error.filename}: {error.strerror}." if error.filename else f"{error}."


def _fail(message: str, status: int) -> int:
    click.echo("error: " + " ".join(line.strip() for line in message.splitlines()), err=True)
    return status
