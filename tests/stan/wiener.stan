// Made wiener.csv with CmdStan 2.39, from the grid that is that file's first six columns.
data {
  int n;
  vector[n] time, drift, boundary, bias, shift, response;
}
generated quantities {
  vector[n] four_arguments, five_arguments;
  for (i in 1:n) {
    // Stan's density is of the upper bound.
    real w = response[i] == 1 ? bias[i] : 1 - bias[i], v = response[i] == 1 ? drift[i] : -drift[i];
    four_arguments[i] = wiener_lpdf(time[i] | boundary[i], shift[i], w, v);
    five_arguments[i] = wiener_lpdf(time[i] | boundary[i], shift[i], w, v, 0);
  }
}
