"""The shape of a spec file, as Pydantic models. Their descriptions become the editor's help."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

MOST_LEVELS = 20_000_000


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_sources(value: Any) -> Any:
    return [{"file": source} if isinstance(source, str) else source for source in _as_list(value)]


def _empty_if_null(value: Any) -> Any:
    return {} if value is None else value


type Text = Annotated[str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})]
type Texts = Annotated[list[Text], BeforeValidator(_as_list, json_schema_input_type=list[Text] | Text)]
type Cases = Text | dict[Text, Text]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Wide(Section):
    """Turns a grid into long form."""

    id: Texts = Field(default=[], description="Columns that identify a row and stay as they are.")
    names: Text = Field(description="The new column that receives the other columns' headers.")
    values: Text = Field(description="The new column that receives their cells.")


class Source(Section):
    """One table of data."""

    file: Text | None = Field(
        default=None, description="A CSV, TSV, xlsx or Parquet file, or a glob, relative to the spec."
    )
    values: dict[Text, list[Text | None] | Text | None] | None = Field(
        default=None, description="Inline columns. A scalar is a constant column and null is missing."
    )
    wide: Wide | None = Field(default=None, description="Turns a grid into long form.")
    rename: dict[Text, Text] = Field(default={}, description="New names for columns, as {header: name}.")
    where: Text | None = Field(default=None, description="Keeps the rows where this expression is true.")
    missing: Texts = Field(default=[], description="More codes for a missing value.")
    sheet: Text | None = Field(default=None, description="The workbook's sheet; by default the first.")


class PlateSpec(Section):
    """A named axis that nodes repeat over."""

    labels: list[Text] | None = Field(default=None, min_length=1, description="The levels, in order.")
    size: int | None = Field(default=None, ge=1, le=MOST_LEVELS, description="Levels labelled 1 to this number.")
    same_as: Text | None = Field(default=None, description="Makes this a second axis over another plate's levels.")
    rows: bool = Field(default=False, description="One level for each row of the data.")
    column: Text | None = Field(
        default=None, description="The column that holds the levels; by default the plate's name."
    )
    within: Texts = Field(default=[], description="The plates that this one is nested in.")
    inputs: Texts = Field(default=[], description="Columns to read as input nodes on this plate.")
    index: Text | None = Field(default=None, description="The subscript in diagrams.")


class Bounds(Section):
    """An inclusive range. Either side may be left out."""

    lower: Text | None = Field(default=None, description="The inclusive lower bound.")
    upper: Text | None = Field(default=None, description="The inclusive upper bound.")


class Censored(Section):
    """Cells of which only a range is known."""

    when: Text = Field(description="Where this holds, the recorded value is ignored.")
    at_least: Text | None = Field(default=None, description="The least that the true value can be.")
    at_most: Text | None = Field(default=None, description="The most that the true value can be.")


class NodeSpec(Section):
    """A variable of the model."""

    plates: Texts = Field(default=[], description="The plates that the node repeats over.")
    dist: Cases | None = Field(default=None, description="The distribution, such as Normal(mu, sd=sigma).")
    deterministic: Cases | None = Field(default=None, description="An expression of other nodes.")
    observed: Cases | None = Field(
        default=None, description="true for the column of the node's name, or an expression."
    )
    levels: Text | None = Field(default=None, description="For an input: the plate whose levels its values name.")
    truncated: Bounds | None = Field(default=None, description="Restricts the distribution and renormalises it.")
    censored: Censored | None = Field(default=None, description="Cells of which only a range is known.")
    ordered: Text | None = Field(default=None, description="A plate along which the values increase.")
    label: Text | None = Field(default=None, description="The LaTeX symbol in diagrams.")
    position: list[Annotated[float, Field(ge=0, le=100, multiple_of=0.5)]] | None = Field(
        default=None, min_length=2, max_length=2, description="[column, row] in diagrams, counted from the top left."
    )
    description: Text | None = Field(default=None, description="What the node means.")


class Support(Bounds):
    """The values that a distribution can take."""

    discrete: bool = Field(default=False, description="True for a distribution of whole numbers.")


class DistributionSpec(Section):
    """A distribution defined by its log density."""

    parameters: Texts = Field(default=[], description="The names of its arguments, in order.")
    support: Support = Field(
        default=Support.model_construct(), description="The values it can take; may use the parameters."
    )
    logpdf: Text = Field(description="The normalised log density of x.")


class HypothesisSpec(Section):
    """A Bayes factor of h1 over h0. An omitted side is the model as written."""

    h0: Text | None = Field(default=None, description="The null, such as delta == 0.")
    h1: Text | None = Field(default=None, description="The alternative, such as delta < 0.")


class Sampling(Section):
    """Settings that replace the automatic ones. Command-line flags win over them."""

    backend: str | None = Field(default=None, description="numpyro (the default), pymc, or an installed plugin.")
    chains: int | None = Field(default=None, ge=2, le=256, description="The number of chains; 4 by default.")
    draws: int | None = Field(default=None, ge=20, le=1_000_000, description="Exactly this many draws a chain.")
    warmup: int | None = Field(default=None, ge=20, le=1_000_000, description="Tuning iterations a chain.")
    seed: int | None = Field(default=None, ge=0, lt=2**63, description="The same seed gives the same draws.")
    target_accept: float | None = Field(default=None, gt=0, lt=1, description="NUTS's target acceptance rate.")
    device: Literal["cpu", "gpu"] | None = Field(default=None, description="Where NumPyro samples; cpu by default.")


type Sources = Annotated[
    list[Source], BeforeValidator(_as_sources, json_schema_input_type=list[Source | str] | Source | str)
]
type PlateEntry = Annotated[PlateSpec, BeforeValidator(_empty_if_null, json_schema_input_type=PlateSpec | None)]


class Document(Section):
    """A Bayesian model for cogspec."""

    name: Text | None = Field(default=None, description="The model's title.")
    description: Text | None = Field(default=None, description="What the model is for.")
    reference: Text | None = Field(default=None, description="Where the model comes from.")
    extends: Text | None = Field(default=None, description="A spec to inherit every key from.")
    remove: Texts = Field(default=[], description="Inherited nodes, plates or hypotheses to drop.")
    data: Sources = Field(default=[], description="One source of data, or a list of them.")
    plates: dict[Text, PlateEntry] = Field(default={}, description="The named axes.")
    nodes: dict[Text, NodeSpec] = Field(default={}, description="The variables. Required unless inherited.")
    distributions: dict[Text, DistributionSpec] = Field(default={}, description="Your own distributions.")
    hypotheses: dict[Text, HypothesisSpec] = Field(default={}, description="Bayes factors to compute.")
    sampling: Sampling = Field(
        default=Sampling.model_construct(), description="Settings that replace the automatic ones."
    )
