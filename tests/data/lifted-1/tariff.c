// program.json is what version 1 of the format makes of this file.
void abort(void);

static const double kRates[3] = {0.5, 0.25, 0.125};

double tariff(const double* amounts, int count) {
  double total = 0;
  for (int i = 0; i < count; ++i) {
    if (amounts[i] < 0) abort();
    total += amounts[i] * kRates[i % 3];
  }
  return total;
}
