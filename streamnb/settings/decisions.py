"""Settings that say how sure a prediction must be to be accepted."""

from pydantic import Field

from streamnb.settings.base import Section


class ClassTargets(Section):
    precision: float | None = Field(None, gt=0, lt=1)
    recall: float | None = Field(None, gt=0, lt=1)
    threshold: float | None = Field(None, ge=0, le=1)


class DecisionSettings(Section):
    precision: float = Field(0.9, gt=0, lt=1)
    threshold: float | None = Field(None, ge=0, le=1)
    audit_rate: float = Field(0.02, ge=0, le=1)
    classes: dict[str, ClassTargets] = Field(default_factory=dict)
