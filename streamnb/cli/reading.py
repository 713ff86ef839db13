"""The options of every command that reads a file."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from streamnb.files.options import DateOrder, Format, ReadOptions


def _option(metavar: str | None, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Reading files", show_default=False)


def _options(
    text_column: Annotated[
        list[str] | None, _option("NAME", "The text's column. Repeat to join several.")
    ] = None,
    label_column: Annotated[
        list[str] | None, _option("NAME", "The label's column; TASK=NAME for a task.")
    ] = None,
    id_column: Annotated[str | None, _option("NAME", "The id's column.")] = None,
    time_column: Annotated[str | None, _option("NAME", "The time's column.")] = None,
    encoding: Annotated[str, _option("NAME", "If not UTF-8: gb18030 is what Chinese Excel saves.")] = "utf-8",
    input_format: Annotated[Format | None, _option(None, "If the file's name does not tell.")] = None,
    delimiter: Annotated[str | None, _option("CHAR", "If not a comma, tab, semicolon or bar.")] = None,
    sheet: Annotated[str | None, _option("NAME", "The sheet of a workbook that has several.")] = None,
    columns: Annotated[str | None, _option("NAMES", "For a file with no header, such as text,label.")] = None,
    date_order: Annotated[DateOrder | None, _option(None, "How to read a date like 01/02/2027.")] = None,
) -> ReadOptions:
    return ReadOptions(
        text_columns=tuple(text_column or ()),
        label_columns=tuple(label_column or ()),
        id_column=id_column,
        time_column=time_column,
        encoding=encoding,
        format=input_format,
        delimiter="\t" if delimiter in ("tab", r"\t") else delimiter,
        sheet=sheet,
        columns=tuple(columns.replace("，", ",").split(",")) if columns else (),
        date_order=date_order,
    )


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these options, and hand them to its parameter `reading` as one `ReadOptions`."""
    own, added = inspect.signature(command, eval_str=True), inspect.signature(_options).parameters

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        reading = _options(**{name: arguments.pop(name) for name in added})
        command(**arguments, reading=reading)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for parameter in (*own.parameters.values(), *added.values())
        if parameter.name != "reading"
    ]
    with_options.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options
