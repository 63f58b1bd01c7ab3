data {
  int N, S;
  array[N] int who;
  vector[N] rt, side, sign;
  vector[S] fastest;
}
parameters {
  real mu_v, mu_delta, mu_a, mu_tau;
  real<lower=0> sigma_v, sigma_delta, sigma_a, sigma_tau;
  vector[S] v, z_delta;
  vector<lower=0>[S] a;
  vector<lower=0, upper=fastest>[S] tau;
}
transformed parameters {
  vector[S] delta = mu_delta + sigma_delta * z_delta;
}
model {
  mu_v ~ normal(1, 1);
  mu_delta ~ std_normal();
  mu_a ~ normal(0.4, 0.3);
  mu_tau ~ normal(-1.2, 0.3);
  [sigma_v, sigma_delta] ~ normal(0, 0.5);
  [sigma_a, sigma_tau] ~ normal(0, 0.3);
  v ~ normal(mu_v, sigma_v);
  z_delta ~ std_normal();
  a ~ lognormal(mu_a, sigma_a);
  tau ~ lognormal(mu_tau, sigma_tau);
  // With an unbiased start, the lower bound is the upper one under the opposite drift.
  rt ~ wiener(a[who], tau[who], 0.5, sign .* (v[who] + side .* delta[who]));
}
