"""`streamnb demo`."""

from typing import Annotated

import typer

from streamnb.cli.common import Config, read_settings, say


def demo(
    console: Annotated[bool, typer.Option("--console", help="Show the web page instead.")] = False,
    port: Annotated[int | None, typer.Option(help="The port of the web page; 0 picks a free one.")] = None,
    config: Config = None,
) -> None:
    """Run the whole loop on bundled headlines, with no server."""
    settings = read_settings(config)
    say("Loading the kernels. The first run compiles them, which can take a minute.")
    if console:
        from streamnb.console.demo import serve_demo

        serve_demo(settings if port is None else settings.changed({"console": {"port": port}}))
        return
    from streamnb.demo import Demo

    for line in Demo().run():
        print(line, flush=True)
