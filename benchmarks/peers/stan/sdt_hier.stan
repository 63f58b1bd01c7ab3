data {
  int N, G;
  array[N] int group, hits, alarms, signal, noise;
}
parameters {
  vector[G] mu_d, mu_c;
  vector<lower=0>[G] lambda_d, lambda_c;
  vector[N] d_raw, c_raw;
}
transformed parameters {
  vector[G] sigma_d = inv_sqrt(lambda_d), sigma_c = inv_sqrt(lambda_c);
  vector[N] d = mu_d[group] + sigma_d[group] .* d_raw, c = mu_c[group] + sigma_c[group] .* c_raw;
}
model {
  mu_d ~ normal(0, sqrt(1000));
  mu_c ~ normal(0, sqrt(1000));
  lambda_d ~ gamma(0.001, 0.001);
  lambda_c ~ gamma(0.001, 0.001);
  d_raw ~ std_normal();
  c_raw ~ std_normal();
  hits ~ binomial(signal, Phi(d / 2 - c));
  alarms ~ binomial(noise, Phi(-d / 2 - c));
}
