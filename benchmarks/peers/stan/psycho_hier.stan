data {
  int N, S;
  array[S] int first, last;
  array[N] int y;
  vector[N] x;
}
transformed data {
  matrix[N, 1] design = to_matrix(x);
}
parameters {
  real mu_alpha;
  real<lower=0, upper=50> sigma_alpha;
  real<lower=0> mu_beta;
  real<lower=0, upper=100> sigma_beta;
  vector[S] alpha;
  vector<lower=0>[S] beta;
}
model {
  mu_alpha ~ normal(0, 50);
  mu_beta ~ normal(0, 100);
  alpha ~ normal(mu_alpha, sigma_alpha);
  beta ~ normal(mu_beta, sigma_beta) T[0, ];
  for (i in 1:S) y[first[i]:last[i]] ~ bernoulli_logit_glm(design[first[i]:last[i]], -alpha[i] / beta[i], [1 / beta[i]]');
}
