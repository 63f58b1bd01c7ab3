data {
  int N, S, W;
  array[N] int who, width, k, n;
  array[N] vector[W] gap;
}
parameters {
  vector<lower=0, upper=100>[S] c, s;
  vector<lower=0, upper=1>[S] t;
}
model {
  vector[N] theta;
  for (r in 1:N) theta[r] = sum(inv_logit(s[who[r]] * (softmax(-c[who[r]] * gap[r, :width[r]]) - t[who[r]])));
  k ~ binomial(n, fmin(1, theta));
}
