data {
  int N, S;
  array[S] int first, last;
  array[N] int y;
  vector[N] x;
}
parameters {
  real<lower=0, upper=1> phi;
  vector[S] alpha_l, alpha_c;
  vector<lower=0>[S] beta_l, beta_c;
}
model {
  alpha_l ~ normal(0, 50);
  alpha_c ~ normal(0, 50);
  beta_l ~ normal(0, 100);
  beta_c ~ normal(0, 100);
  for (i in 1:S) {
    int n = last[i] - first[i] + 1;
    array[n] int answers = y[first[i]:last[i]];
    vector[n] stimuli = x[first[i]:last[i]];
    target += log_mix(phi, bernoulli_lpmf(answers | 0.5 + atan((stimuli - alpha_c[i]) / beta_c[i]) / pi()),
                      bernoulli_logit_lpmf(answers | (stimuli - alpha_l[i]) / beta_l[i]));
  }
}
