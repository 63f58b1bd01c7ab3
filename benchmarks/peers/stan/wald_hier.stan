data {
  int N, S;
  array[S] int first, last;
  vector[N] rt;
  vector[S] fastest;
}
parameters {
  real<lower=0, upper=10> mu_v, mu_a;
  real<lower=0, upper=5> sigma_v, sigma_a;
  real<lower=0, upper=1> mu_ter, sigma_ter;
  vector<lower=0>[S] v, a;
  vector<lower=0, upper=fastest>[S] ter;
}
model {
  v ~ normal(mu_v, sigma_v) T[0, ];
  a ~ normal(mu_a, sigma_a) T[0, ];
  ter ~ normal(mu_ter, sigma_ter) T[0, ];
  for (i in 1:S) {
    int n = last[i] - first[i] + 1;
    vector[n] x = rt[first[i]:last[i]] - ter[i];
    target += n * (log(a[i]) + a[i] * v[i]) - 1.5 * sum(log(x)) - (a[i]^2 * sum(inv(x)) + v[i]^2 * sum(x)) / 2;
  }
}
