"""Settings that say how sure a prediction must be to be accepted."""

from typing import Self

from pydantic import Field, model_validator

from streamnb.settings.base import Section


class ClassTargets(Section):
    precision: float | None = Field(None, gt=0, lt=1)
    recall: float | None = Field(None, gt=0, lt=1)
    threshold: float | None = Field(None, ge=0, le=1)

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.precision is not None and self.threshold is not None:
            raise ValueError("a class takes a precision or a fixed threshold, not both")
        return self


class DecisionSettings(Section):
    precision: float = Field(0.9, gt=0, lt=1)
    threshold: float | None = Field(None, ge=0, le=1)
    audit_rate: float = Field(0.02, ge=0, le=1)
    classes: dict[str, ClassTargets] = Field(default_factory=dict)

    def target(self, name: str) -> float:
        """The class's precision target. A fixed threshold, where it has one, comes first."""
        return self.classes.get(name, _NO_TARGETS).precision or self.precision

    def fixed_threshold(self, name: str) -> float | None:
        own = self.classes.get(name, _NO_TARGETS)
        return self.threshold if own.threshold is None and own.precision is None else own.threshold


_NO_TARGETS = ClassTargets()
