data {
  int N, S;
  array[N] int who, k, n;
  vector[N] t;
  vector[S] first_loss;
}
parameters {
  real<lower=0, upper=1> mu_alpha, mu_beta;
  real<lower=0.001> lambda_alpha, lambda_beta;
  vector<lower=0, upper=1>[S] alpha;
  // Without this bound, transitions diverge where theta reaches 1 although an item was forgotten.
  vector<lower=0, upper=1 - exp(-alpha .* first_loss)>[S] beta;
}
transformed parameters {
  real sigma_alpha = inv_sqrt(lambda_alpha), sigma_beta = inv_sqrt(lambda_beta);
}
model {
  lambda_alpha ~ gamma(0.001, 0.001);
  lambda_beta ~ gamma(0.001, 0.001);
  alpha ~ normal(mu_alpha, sigma_alpha) T[0, 1];
  beta ~ normal(mu_beta, sigma_beta) T[0, 1];
  k ~ binomial(n, fmin(1, exp(-alpha[who] .* t) + beta[who]));
}
