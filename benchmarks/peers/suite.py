"""The benchmark's models. Nothing slow is imported here, because every timed peer process reads it."""

from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHAINS = 4
WARMUP = 1000


@dataclass(frozen=True)
class Case:
    name: str
    file: str | None
    """In the data folder. None for data that are inline or simulated."""
    judged: str
    """The continuous parameters whose convergence counts, under the spec's names."""
    starts: dict[str, float] = field(default_factory=dict)
    """For parameters where an engine's own starts fail or waste the warm-up."""
    target_accept: float = 0.8
    same_as: str | None = None
    has_expert: bool = False
    only_stan: bool = False

    @property
    def model(self) -> str:
        return self.same_as or self.name

    @property
    def group(self) -> str:
        return "trials" if self.only_stan else "large" if self.name.startswith("large_") else "small"

    @property
    def is_simulated(self) -> bool:
        return self.group != "small"

    @property
    def spec(self) -> Path:
        variant = HERE / "specs" / f"{self.name}.yaml"
        return variant if variant.exists() else HERE.parents[1] / "specs" / variant.name


_PSYCHO = "mu_alpha sigma_alpha mu_beta sigma_beta alpha beta"
_PSYCHO_STARTS = {"mu_alpha": 1, "sigma_alpha": 20, "mu_beta": 50, "sigma_beta": 20, "alpha": 0, "beta": 50}

CASES = {
    case.name: case
    for case in (
        Case("rate", None, "theta"),
        Case(
            "retention_hier",
            "retention.csv",
            "mu_alpha sigma_alpha mu_beta sigma_beta alpha beta",
            {"lambda_alpha": 1, "lambda_beta": 1, "alpha": 0.4, "beta": 0.1},
            target_accept=0.9,
        ),
        Case("sdt_hier", "heit_rotello.csv", "mu_d sigma_d mu_c sigma_c d c", {"lambda_d": 4, "lambda_c": 4}),
        Case("exams_individual", "exams.csv", "mu sigma phi", {"mu": 0.8, "precision": 100}, target_accept=0.9),
        Case("change_point", "change_point.csv", "mu sigma", {"mu": 35, "precision": 0.02}),
        Case(
            "zeelenberg",
            "zeelenberg.csv",
            "mu_phi sigma_phi delta sigma_alpha phi alpha",
            {"mu_phi": 0.5, "sigma_phi": 0.3, "delta": 0.5, "sigma_alpha": 0.3},
        ),
        Case("knower_level", "give_n.csv", "raw v", {"raw": 0.5, "v": 20}, has_expert=True),
        Case("simple", "murdock.csv", "c s t", {"c": 15, "s": 10, "t": 0.65}, target_accept=0.9),
        Case(
            "wald_hier",
            "lexical_decision.csv",
            "mu_v sigma_v mu_a sigma_a mu_ter sigma_ter v a ter",
            {"v": 3, "a": 1, "ter": 0.1},
        ),
        Case("psycho_hier", "van_driel.csv", _PSYCHO, _PSYCHO_STARTS, has_expert=True),
        Case("psycho_contaminant", "van_driel_six.csv", "alpha beta phi psi", {"alpha": 0, "beta": 50, "phi": 0.1}),
        Case(
            "psycho_mixture",
            "van_driel_six.csv",
            "phi alpha_l beta_l alpha_c beta_c",
            {"beta_l": 50, "beta_c": 50},
            has_expert=True,
        ),
        Case("large_trials", None, _PSYCHO, _PSYCHO_STARTS, same_as="psycho_hier"),
        Case("large_mixture", None, "phi mu sigma sensitivity", {"mu": 1, "sigma": 0.5, "sensitivity": 1}),
        Case(
            "large_irt",
            None,
            "mu_difficulty sigma_difficulty sigma_discrimination ability difficulty discrimination",
        ),
        Case("rescorla_wagner", None, "mu_alpha sigma_alpha mu_beta sigma_beta probit_alpha beta", only_stan=True),
        Case(
            "diffusion_hier",
            None,
            "mu_v sigma_v mu_delta sigma_delta mu_a sigma_a mu_tau sigma_tau v delta a tau",
            {"v": 1, "a": 1.5, "tau": 0.1},
            only_stan=True,
        ),
    )
}
GROUPS = {group: [name for name in CASES if CASES[name].group == group] for group in ("small", "large", "trials")}
