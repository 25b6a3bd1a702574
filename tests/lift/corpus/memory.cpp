#include "memory.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

namespace corpus {
namespace {

struct Layer {
  float top;
  double density, decay;
};
constexpr Layer kAtmosphere[] = {{1.1F, 1.225, 1.1}, {2, 0.364, 1.58}, {3.25F, 0.088, 1.6}};

std::array<double, 16> make_window() noexcept {
  std::array<double, 16> window{};
  for (int i = 0; i < 16; ++i) window[i] = (1 - std::cos(std::numbers::pi * i / 8)) / 2;
  return window;
}
const std::array<double, 16> kWindow = make_window();

struct Quadrature {
  double nodes[3], weights[3];
};

Quadrature make_quadrature(double spread) {
  return {{-std::sqrt(spread), 0, std::sqrt(spread)}, {5.0 / 9, 8.0 / 9, 5.0 / 9}};
}

}  // namespace

int most_frequent_digit(std::uint64_t number) {
  std::uint8_t counts[10] = {};
  do {
    ++counts[number % 10];
  } while ((number /= 10) != 0);
  const std::uint8_t* best = counts;
  for (const std::uint8_t* each = counts + 1; each != counts + 10; ++each)
    if (*each > *best) best = each;
  return static_cast<int>(best - counts);
}

int count_primes(int limit) {
  bool composite[200];
  std::memset(composite, 0, sizeof composite);
  int count = 0;
  for (int n = 2; n < limit; ++n) {
    if (composite[n]) continue;
    ++count;
    for (int multiple = n * n; multiple < limit; multiple += n) composite[multiple] = true;
  }
  return count;
}

double deposit_charge(const std::array<double, 6>& positions, int probe) {
  double grid[300];
  std::fill(grid, grid + 300, 0.125);
  for (const double position : positions) {
    const int cell = static_cast<int>(position);
    grid[cell] += cell + 1 - position;
    grid[cell + 1] += position - cell;
  }
  double field = 0;
  for (int cell = 0; cell < 300; ++cell) field += grid[cell] / (1 + std::abs(cell - probe));
  return field;
}

double match_orders(const std::array<Order, 5>& orders) {
  Order book[5];
  int resting = 0;
  double turnover = 0;
  for (Order order : orders) {
    for (Order* other = book; other < book + resting && order.quantity > 0; ++other) {
      if (other->is_buy == order.is_buy) continue;
      if (order.is_buy ? order.price < other->price : order.price > other->price) continue;
      const std::int16_t traded = std::min(order.quantity, other->quantity);
      turnover += traded * other->price;
      other->quantity = static_cast<std::int16_t>(other->quantity - traded);
      order.quantity = static_cast<std::int16_t>(order.quantity - traded);
    }
    if (order.quantity > 0) book[resting++] = order;
  }
  return turnover;
}

double evaluate_postfix(std::uint32_t program, double x, double y) {
  double stack[17];
  double* top = stack;
  *top = 0.5;
  for (; program != 0; program >>= 2) {
    const unsigned code = program & 3;
    if (code < 2 || top == stack) {
      *++top = code % 2 == 0 ? x : y;
    } else {
      const double right = *top--;
      *top = code == 2 ? (*top + right) / 2 : *top * right;
    }
  }
  return *top - stack[(top - stack) / 2];
}

// The two pointers change places in every step.
double diffuse(const double (&start)[6], int steps) {
  double first[6], second[6];
  std::memcpy(first, start, sizeof first);
  double *now = first, *next = second;
  for (int step = 0; step < steps; ++step) {
    for (int i = 0; i < 6; ++i) next[i] = now[i] / 2 + (now[(i + 1) % 6] + now[(i + 5) % 6]) / 4;
    std::swap(now, next);
  }
  return now[steps % 6];
}

std::array<double, 8> splice(const std::array<double, 8>& values, int from, int count) {
  std::array<double, 8> out{};
  const auto end = std::copy(values.begin() + from, values.begin() + from + count, out.begin());
  std::fill(end, out.end(), -values[from]);
  std::memmove(&out[1], &out[0], count * sizeof(double));
  return out;
}

double walk_list(const std::array<double, 5>& values, std::uint32_t order) {
  struct Node {
    double value;
    Node* next;
  } nodes[5];
  Node* head = nullptr;
  for (int i = 0; i < 5; ++i) {
    Node** link = &head;
    for (unsigned skip = order >> 3 * i & 7; skip > 0 && *link != nullptr; --skip)
      link = &(*link)->next;
    nodes[i] = {values[i], *link};
    *link = &nodes[i];
  }
  double total = 0;
  for (const Node* node = head; node != nullptr; node = node->next) total = total / 2 + node->value;
  return total;
}

int edit_distance(const char (&a)[6], const char (&b)[6]) {
  int rows = 0, columns = 0;
  while (rows < 6 && a[rows] != 0) ++rows;
  while (columns < 6 && b[columns] != 0) ++columns;
  int cost[7][7];
  for (int i = 0; i <= rows; ++i) {
    for (int j = 0; j <= columns; ++j) {
      cost[i][j] = i == 0 || j == 0 ? i + j
                                    : std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                                cost[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
    }
  }
  return cost[rows][columns];
}

double air_density(double altitude) {
  double bottom = 0;
  for (const Layer& layer : kAtmosphere) {
    if (altitude < layer.top) return layer.density * std::exp(layer.decay * (bottom - altitude));
    bottom = layer.top;
  }
  return 0;
}

double windowed(double x, int position) { return x * kWindow[position & 15] + kWindow[3]; }

double gauss_integral(double upper) {
  if (upper < 0) return 0;
  static const Quadrature kRule = make_quadrature(0.6);
  double sum = 0;
  for (int i = 0; i < 3; ++i) sum += kRule.weights[i] * std::exp(-upper * (1 + kRule.nodes[i]) / 2);
  return sum * upper / 2;
}

double horner(const double* coefficients, int count, double x) {
  double value = 0;
  for (const double* next = coefficients + count; next != coefficients;)
    value = value * x + *--next;
  return value;
}

Moments positive_moments(const double* values, int count) {
  Moments out{};
  for (int i = 0; i < count; ++i) {
    if (values[i] <= 0) continue;
    const double distance = values[i] - out.mean;
    out.mean += distance / ++out.count;
    out.variance += distance * (values[i] - out.mean);
  }
  if (out.count > 1) out.variance /= out.count - 1;
  return out;
}

void smooth(const float* in, float* out, int count, float weight) {
  for (int i = 0; i < count; ++i)
    out[i] = i == 0 ? in[0] : out[i - 1] + weight * (in[i] - out[i - 1]);
}

bool solve_tridiagonal(const double (&diagonal)[5], double (&right)[5], double& determinant) {
  double pivots[5];
  determinant = 1;
  for (int i = 0; i < 5; ++i) {
    pivots[i] = i == 0 ? diagonal[0] : diagonal[i] - 1 / pivots[i - 1];
    if (pivots[i] < 1) return false;
    if (i > 0) right[i] -= right[i - 1] / pivots[i - 1];
    determinant *= pivots[i];
  }
  right[4] /= pivots[4];
  for (int i = 3; i >= 0; --i) right[i] = (right[i] - right[i + 1]) / pivots[i];
  return true;
}

}  // namespace corpus
