"""`streamnb console`."""

from typing import Annotated

import typer

from streamnb.cli.common import Config, read_settings

Host = Annotated[str | None, typer.Option(help="The address to listen on, in place of console.host.")]
Port = Annotated[int | None, typer.Option(help="The port, in place of console.port; 0 picks a free one.")]


def console(config: Config = None, host: Host = None, port: Port = None) -> None:
    """Serve the web page for reviewing messages and watching the stream."""
    given = {key: value for key, value in {"host": host, "port": port}.items() if value is not None}
    settings = read_settings(config).changed({"console": given})

    from streamnb.console.live import serve

    serve(settings)
