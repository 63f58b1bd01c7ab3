data {
  int N;
  vector[N] y;
}
parameters {
  vector[2] mu;
  real<lower=0> precision;
}
transformed parameters {
  real sigma = inv_sqrt(precision);
}
model {
  vector[N] gain = precision * (mu[1] - mu[2]) * (y - mean(mu));
  mu ~ normal(0, sqrt(1000));
  precision ~ gamma(0.001, 0.001);
  y ~ normal(mu[2], sigma);
  target += log_sum_exp(cumulative_sum(gain) - gain);
}
