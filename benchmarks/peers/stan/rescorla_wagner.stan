data {
  int N, S;
  array[S] int first, last;
  array[N] int right;
  vector[N] reward;
}
parameters {
  real mu_alpha, mu_beta;
  real<lower=0> sigma_alpha, sigma_beta;
  vector[S] z_alpha, z_beta;
}
transformed parameters {
  vector[S] probit_alpha = mu_alpha + sigma_alpha * z_alpha, beta = exp(mu_beta + sigma_beta * z_beta);
}
model {
  vector[S] alpha = Phi(probit_alpha);
  vector[N] lead;
  mu_alpha ~ normal(-0.5, 0.5);
  mu_beta ~ normal(1, 0.5);
  sigma_alpha ~ normal(0, 0.5);
  sigma_beta ~ normal(0, 0.5);
  z_alpha ~ std_normal();
  z_beta ~ std_normal();
  for (i in 1:S) {
    array[2] real Q = {0.5, 0.5};
    for (t in first[i]:last[i]) {
      lead[t] = beta[i] * (Q[2] - Q[1]);
      Q[right[t] + 1] += alpha[i] * (reward[t] - Q[right[t] + 1]);
    }
  }
  right ~ bernoulli_logit(lead);
}
