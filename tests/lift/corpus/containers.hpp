// Functions that take and return containers, and classes that hold them.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace corpus {

double weighted_total(const std::vector<double>& values, std::span<const float> weights);
double consumed(std::vector<double> values);
std::vector<double> cumulated(const std::vector<double>& values);
void extend(std::vector<double>& values, int count);
void rescale(std::span<double> values, double factor);
std::vector<std::complex<double>> conjugated(const std::vector<std::complex<double>>& values);
std::vector<double> only_positive(const std::vector<double>& values);
std::vector<double> ramp_or_flat(double x);

using Rows = std::vector<std::vector<double>>;
Rows transposed(const Rows& rows);
std::vector<double> row_products(const Rows& rows, const std::vector<double>& x);
double ragged_total(const Rows& rows);
Rows staircase(int n);

struct Reading {
  float level;
  int channel;
  double time;
};
std::vector<Reading> delayed(const std::vector<Reading>& readings, double delay);

std::string shouted(const std::string& text);

struct Dense {
  int outputs = 0;
  std::vector<double> weights, bias;
};

struct Stack {
  std::string activation;
  std::vector<Dense> layers;
  std::array<std::vector<double>, 2> spare;
  double gain = 1;
  int calls = 0;

  double score(const std::vector<double>& input) const;
  void decay(double factor);
};

/// It has no default constructor.
class Polynomial {
 public:
  explicit Polynomial(std::vector<double> coefficients) : coefficients_(std::move(coefficients)) {}
  double operator()(double x) const;

 private:
  std::vector<double> coefficients_;
};

struct Strip {
  int width;
  double* cells;
  const double* unused;
};
void smooth_strip(Strip& strip);

/// It owns its cells, and learns its size when it is first assigned to.
struct Grid {
  int rows = 0, columns = 0;
  std::vector<double> cells;
};

struct Linkage {
  /// Each is an earlier joint, or -1.
  std::vector<int> parents;
  std::vector<Grid> joints;

  /// The sum over the joints of where each takes the points, with its own angle and its parents'.
  double reach(const std::vector<double>& angles, const Grid& points) const;
};

/// A network whose layers have these widths, and whose weights lie end to end.
double by_widths(const std::vector<std::size_t>& widths, const std::vector<double>& weights,
                 const std::vector<double>& input);
std::uint64_t mixed_keys(const std::uint64_t* keys, const std::int8_t* shifts, int count);

// Globals that the host may change.
struct Tuning {
  double scale;
  int terms;
  double (*hook)(double);
};
extern Tuning tuning;
extern double offsets[40];
double tuned_series(double x, int i);

/// As a C library offers its algorithms: pointers that are not const, to tables of functions.
struct Method {
  int order;
  double (*apply)(double);
};
extern const Method *halving, *squaring;
extern double (*finish)(double);
double by_method(double x);

/// Its tables are static and not const, and point to each other.
double chebyshev_fit(double x, bool is_fine);

}  // namespace corpus
