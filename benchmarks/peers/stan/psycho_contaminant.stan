data {
  int N, S;
  array[S] int first, last;
  array[N] int y;
  vector[N] x;
}
parameters {
  vector[S] alpha;
  vector<lower=0>[S] beta;
  vector<lower=0, upper=1>[S] phi, psi;
}
model {
  alpha ~ normal(0, 50);
  beta ~ normal(0, 100);
  for (i in 1:S) {
    y[first[i]:last[i]] ~ bernoulli(phi[i] * psi[i] + (1 - phi[i]) * inv_logit((x[first[i]:last[i]] - alpha[i]) / beta[i]));
  }
}
