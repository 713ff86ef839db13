"""The templates of the pages."""

from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, "."), PackageLoader("streamnb.pages", ".")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "thousands": "{:,}".format}
    return environment


def render(package: str, template: str, /, **values: Any) -> str:
    """Fill in a template that lies in a package's folder. It may extend `page.html`."""
    return _environment(package).get_template(template).render(values)
