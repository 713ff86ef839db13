"""Whether a command line would be accepted, without running it."""

import typer.main

from streamnb.cli import app


def require_parses(arguments):
    """Raises for an unknown command or option, an option that lacks its value, or a stray argument."""
    command, arguments = typer.main.get_command(app), list(arguments)
    while True:
        context = command.context_class(command, help_option_names=["-h", "--help"])
        given, arguments, _ = command.make_parser(context).parse_args(arguments)
        if not hasattr(command, "commands") or not arguments:
            assert not arguments, f"{command.name} does not take {arguments}"
            assert not hasattr(command, "commands") or given, f"{command.name} needs a command"
            return
        name, *arguments = arguments
        assert name in command.commands, f"there is no command {name!r}"
        command = command.commands[name]
