data {
  int N, S, J;
  array[N] int who, item, y;
}
parameters {
  real mu_difficulty;
  real<lower=0> sigma_difficulty, sigma_discrimination;
  vector[S] ability;
  vector[J] difficulty;
  vector<lower=0>[J] discrimination;
}
model {
  mu_difficulty ~ normal(0, 2);
  sigma_difficulty ~ normal(0, 2);
  sigma_discrimination ~ std_normal();
  ability ~ std_normal();
  difficulty ~ normal(mu_difficulty, sigma_difficulty);
  discrimination ~ lognormal(0, sigma_discrimination);
  y ~ bernoulli_logit(discrimination[item] .* (ability[who] - difficulty[item]));
}
