data {
  int N;
  array[N] int k, n;
}
parameters {
  real<lower=0.5, upper=1> mu;
  real<lower=0.001> precision;
  vector<lower=0, upper=1>[N] share;
}
transformed parameters {
  // The truncated Normal is non-centred through its quantile function.
  real sigma = inv_sqrt(precision);
  real low = Phi(-mu / sigma), high = Phi((1 - mu) / sigma);
  vector[N] phi = mu + sigma * inv_Phi(low + (high - low) * share);
}
model {
  precision ~ gamma(0.001, 0.001);
  for (i in 1:N) target += log_sum_exp(binomial_lpmf(k[i] | n[i], phi[i]), binomial_lpmf(k[i] | n[i], 0.5));
}
