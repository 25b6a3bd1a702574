#include "containers.hpp"

#include <cctype>
#include <cmath>
#include <numeric>
#include <utility>

namespace corpus {

double weighted_total(const std::vector<double>& values, std::span<const float> weights) {
  double total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) total += values[i] * weights[i];
  return total;
}

double consumed(std::vector<double> values) {
  values.push_back(values.front() * values.back());
  return std::accumulate(values.begin(), values.end(), 0.0);
}

std::vector<double> cumulated(const std::vector<double>& values) {
  std::vector<double> totals;
  double total = 0;
  for (const double value : values) totals.push_back(total += value);  // NOLINT(performance-*)
  return totals;
}

void extend(std::vector<double>& values, int count) {
  for (int i = 0; i < count; ++i) values.push_back(i);
}

void rescale(std::span<double> values, double factor) {
  for (double& value : values) value *= factor;
}

std::vector<std::complex<double>> conjugated(const std::vector<std::complex<double>>& values) {
  std::vector<std::complex<double>> results = values;
  for (std::complex<double>& each : results) each = std::conj(each);
  return results;
}

std::vector<double> only_positive(const std::vector<double>& values) {
  std::vector<double> kept;
  for (const double value : values) {
    if (value > 0) kept.push_back(value);
  }
  return kept;
}

std::vector<double> ramp_or_flat(double x) {
  if (x < 0) return {x, x, x};
  return {0, x, 2 * x};
}

Rows transposed(const Rows& rows) {
  Rows columns(rows[0].size(), std::vector<double>(rows.size()));
  for (std::size_t i = 0; i < rows.size(); ++i)
    for (std::size_t j = 0; j < rows[i].size(); ++j) columns[j][i] = rows[i][j];
  return columns;
}

std::vector<double> row_products(const Rows& rows, const std::vector<double>& x) {
  std::vector<double> products;
  products.reserve(rows.size());
  for (const std::vector<double>& row : rows)
    products.push_back(std::inner_product(row.begin(), row.end(), x.begin(), 0.0));
  return products;
}

double ragged_total(const Rows& rows) {
  double total = 0;
  for (const std::vector<double>& row : rows)
    total = 10 * total + std::accumulate(row.begin(), row.end(), 0.0);
  return total;
}

Rows staircase(int n) {
  Rows rows;
  for (int i = 1; i <= n; ++i) rows.emplace_back(i, 1.0);
  return rows;
}

std::vector<Reading> delayed(const std::vector<Reading>& readings, double delay) {
  std::vector<Reading> later = readings;
  for (Reading& reading : later) reading.time += delay * reading.channel;
  return later;
}

std::string shouted(const std::string& text) {
  std::string loud = text + '!';
  for (char& letter : loud) letter = static_cast<char>(std::toupper(letter));
  return loud;
}

double Stack::score(const std::vector<double>& input) const {
  std::vector<double> now = input;
  for (const Dense& layer : layers) {
    std::vector<double> next = layer.bias;
    for (int j = 0; j < layer.outputs; ++j) {
      for (std::size_t i = 0; i < now.size(); ++i)
        next[j] += layer.weights[j * now.size() + i] * now[i];
    }
    const bool is_odd = activation == "sine, and nothing else";
    for (double& unit : next) unit = is_odd ? std::sin(unit) : std::tanh(unit);
    now = std::move(next);
  }
  return gain * std::accumulate(now.begin(), now.end(), spare[1].at(0));
}

void Stack::decay(double factor) {
  for (Dense& layer : layers)
    for (double& weight : layer.weights) weight *= factor;
  ++calls;
}

double Polynomial::operator()(double x) const {
  double value = 0;
  for (const double coefficient : coefficients_) value = value * x + coefficient;
  return value;
}

void smooth_strip(Strip& strip) {
  for (int i = 1; i < strip.width; ++i)
    strip.cells[i] += strip.unused == nullptr ? strip.cells[i - 1] : 0;
}

namespace {

void multiply(const Grid& a, const Grid& b, Grid& product) {
  product.rows = a.rows;
  product.columns = b.columns;
  product.cells = std::vector<double>(static_cast<std::size_t>(a.rows) * b.columns);
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j < b.columns; ++j) {
      for (int k = 0; k < a.columns; ++k)
        product.cells[i * b.columns + j] += a.cells[i * a.columns + k] * b.cells[k * b.columns + j];
    }
  }
}

}  // namespace

double Linkage::reach(const std::vector<double>& angles, const Grid& points) const {
  std::vector<Grid> turned(joints.size()), placed(joints.size());
  for (std::size_t i = 0; i < joints.size(); ++i) {
    const double c = std::cos(angles[i]), s = std::sin(angles[i]);
    multiply(joints[i], Grid{3, 3, {c, -s, 0, s, c, 0, 0, 0, 1}}, turned[i]);
  }
  const Grid identity{3, 3, {1, 0, 0, 0, 1, 0, 0, 0, 1}};
  for (std::size_t i = 0; i < joints.size(); ++i)
    multiply(parents[i] < 0 ? identity : placed[parents[i]], turned[i], placed[i]);
  double total = 0;
  for (const Grid& each : placed) {
    Grid moved;
    multiply(each, points, moved);
    for (const double x : moved.cells) total += std::sin(x);
  }
  return total;
}

double by_widths(const std::vector<std::size_t>& widths, const std::vector<double>& weights,
                 const std::vector<double>& input) {
  std::vector<double> x = input;
  const double* next = weights.data();
  for (const std::size_t width : widths) {
    std::vector<double> y(width);
    for (std::size_t i = 0; i < width; ++i) {
      for (std::size_t j = 0; j < x.size(); ++j) y[i] += next[i * x.size() + j] * x[j];
    }
    next += width * x.size();
    x = std::move(y);
  }
  return x[0];
}

std::uint64_t mixed_keys(const std::uint64_t* keys, const std::int8_t* shifts, int count) {
  std::uint64_t mixed = 0;
  for (int i = 0; i < count; ++i) mixed = 31 * mixed + (keys[i] >> 1) + shifts[i];
  return mixed;
}

Tuning tuning{2, 3, nullptr};
double offsets[40] = {1, 2, 3};

static double halved(double x) { return x / 2; }
static double squared(double x) { return x * x; }
static const Method kMethods[] = {{1, halved}, {2, squared}};
const Method *halving = &kMethods[0], *squaring = &kMethods[1];
double (*finish)(double) = halved;

double by_method(double x) { return finish(squaring->apply(x) + squaring->order); }

double tuned_series(double x, int i) {
  double sum = offsets[i];
  for (int k = 0; k < tuning.terms; ++k) sum = sum * x + tuning.scale;
  return tuning.hook != nullptr ? tuning.hook(sum) : sum;
}

namespace {

struct Series {
  double* coefficients;
  int order;
};
double coarse_data[] = {1, 0.5}, fine_data[] = {1, 0.5, 0.25, 0.125};
Series coarse{coarse_data, 1}, fine{fine_data, 3};

double evaluate(Series* series, double x) {
  double next = 0, after = 0;
  for (int k = series->order; k > 0; --k)
    after = std::exchange(next, 2 * x * next - after + series->coefficients[k]);
  return x * next - after + series->coefficients[0];
}

}  // namespace

double chebyshev_fit(double x, bool is_fine) { return evaluate(is_fine ? &fine : &coarse, x); }

}  // namespace corpus
