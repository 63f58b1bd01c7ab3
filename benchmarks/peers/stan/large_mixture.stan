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
  real<lower=0, upper=1> phi;
  real<lower=0> mu, sigma;
  vector[S] sensitivity;
}
model {
  mu ~ normal(0, 2);
  sigma ~ std_normal();
  sensitivity ~ normal(mu, sigma);
  for (i in 1:S) {
    real weighs = bernoulli_logit_glm_lpmf(y[first[i]:last[i]] | design[first[i]:last[i]], 0, [sensitivity[i]]');
    target += log_mix(phi, weighs, (last[i] - first[i] + 1) * log(0.5));
  }
}
