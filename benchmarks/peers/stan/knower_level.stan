data {
  int N, S, Q;
  array[N] int who, question, given;
  array[6, Q] vector[15] power;
}
parameters {
  vector<lower=0, upper=1>[15] raw;
  real<lower=1, upper=1000> v;
}
model {
  vector[15] log_raw = log(raw);
  array[S] vector[6] by_level = rep_array(zeros_vector(6), S);
  for (level in 1:6) {
    array[Q] vector[15] log_p;
    for (q in 1:Q) log_p[q] = log_softmax(log_raw + log(v) * power[level, q]);
    for (r in 1:N) by_level[who[r], level] += log_p[question[r], given[r]];
  }
  for (i in 1:S) target += log_sum_exp(by_level[i]);
}
