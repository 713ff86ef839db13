"""Settings of the model, and the limits on what it takes in."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from streamnb.settings.base import Duration, Section


class SelfTraining(Section):
    confidence: float = Field(0.99, gt=0.5, le=1)
    weight: float = Field(0.2, gt=0, le=1)


class ModelSettings(Section):
    kind: Literal["multinomial", "bernoulli", "complement"] = "multinomial"
    correction: bool = True
    alpha: float = Field(0.2, ge=1e-6, le=1e6)
    prior: Literal["learned", "smoothed", "uniform"] | dict[str, PositiveFloat] = "learned"
    class_weights: dict[str, Annotated[float, Field(ge=1e-3, le=1e3)]] = Field(default_factory=dict)
    idf: bool | None = None
    min_df: int = Field(1, ge=1)
    max_df: float = Field(1.0, gt=0, le=1)
    select: Literal["chi2", "mutual_information"] | None = None
    select_top: int = Field(100_000, ge=1)
    variance_floor: float = Field(1e-3, ge=1e-9, le=1)
    half_life: Annotated[Duration, Field(ge=60)] | None = None
    self_training: SelfTraining | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.prior == {}:
            raise ValueError('prior is an empty table: give the classes their shares, or use "learned"')
        if self.select is None and self.select_top != type(self).model_fields["select_top"].default:
            raise ValueError('select_top needs select = "chi2" or "mutual_information"')
        return self


class Limits(Section):
    record_bytes: int = Field(8 << 20, ge=1024, le=256 << 20)
    text_length: int = Field(1_000_000, ge=1, le=100_000_000)
    json_depth: int = Field(64, ge=2, le=200)
    label_length: int = Field(200, ge=1, le=10_000)
    classes: int = Field(500, ge=2, le=10_000)
    weight: float = Field(1000.0, ge=1, le=10_000)
    ledger: int = Field(5_000_000, ge=1, le=1_000_000_000)
    memory_bytes: int = Field(64 << 20, ge=1024, le=4 << 30)
    cells: int = Field(50_000_000, ge=1000, le=1_000_000_000)
