data {
  int S, n;
  array[S] int neither, both;
}
parameters {
  real<lower=0> mu_phi, delta;
  real<lower=0, upper=10> sigma_phi, sigma_alpha;
  vector[S] phi_raw, alpha_raw;
}
transformed parameters {
  vector[S] phi = mu_phi + sigma_phi * phi_raw, alpha = sigma_alpha * (delta + alpha_raw);
}
model {
  mu_phi ~ std_normal();
  delta ~ std_normal();
  phi_raw ~ std_normal();
  alpha_raw ~ std_normal();
  neither ~ binomial(n, Phi(phi));
  both ~ binomial(n, Phi(phi + alpha));
}
