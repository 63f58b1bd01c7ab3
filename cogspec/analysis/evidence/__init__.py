"""Evidence: Bayes factors, marginal likelihoods, cross-validation and sensitivity."""

from cogspec.analysis.evidence.hypotheses import bayes_factors, tested_draws, verify_hypotheses

__all__ = ["bayes_factors", "tested_draws", "verify_hypotheses"]
