"""A script's model, before it has a library's words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from cogspec.ir.core import Op


@dataclass(frozen=True)
class Law:
    """A distribution of the dialect's table."""

    family: str
    parameters: Mapping[str, Op] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Statement:
    """`sample` draws the variable `value` from the law, and `observe` scores data under it. `factor` adds to the log
    density, `record` keeps a value in the draws, and `define` only names one."""

    kind: Literal["sample", "observe", "factor", "record", "define"]
    node: str
    suffix: str
    """Its name is the node's and then this."""
    value: Op
    law: Law | None = None
    remark: str = ""
    covers: Sequence[str] = ()
    """The nodes whose densities a factor holds, if there are several."""

    @property
    def reads(self) -> list[Op]:
        parameters = list(self.law.parameters.values()) if self.law else []
        return parameters if self.kind == "sample" else [*parameters, self.value]
