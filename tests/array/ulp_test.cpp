// The error of the elementary functions on NumPy's tables, in units in the last place. It prints
// the figures of docs/accuracy.md.
#include <fmt/format.h>

#include <bit>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "support/arrays.hpp"

namespace systole::testing {
namespace {

/// NumPy allows its own vectorised functions up to this.
constexpr double kMostUlps = 4;

struct Table {
  const char* name;
  Array (*function)(const Array&);
};

template <class Float>
using Bits = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;

template <class Float>
struct Rows {
  std::vector<Float> inputs, outputs;
};

/// A row is `np.float32,0x3f800000,0x402df854,3`: the dtype, input, output and NumPy's limit.
template <class Float>
Rows<Float> read_rows(const std::string& path) {
  const auto number = [](std::istream& fields) {
    std::string text;
    std::getline(fields, text, ',');
    return std::bit_cast<Float>(static_cast<Bits<Float>>(std::stoull(text, nullptr, 16)));
  };
  Rows<Float> rows;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(sizeof(Float) == 4 ? "np.float32," : "np.float64,")) continue;
    std::istringstream fields(line.substr(line.find(',') + 1));
    rows.inputs.push_back(number(fields));
    rows.outputs.push_back(number(fields));
  }
  return rows;
}

/// How many steps from one float to the next lead from a to b.
template <class Float>
double ulps_between(Float a, Float b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) == std::isnan(b) ? 0 : kInfinity;
  const auto x = std::bit_cast<Bits<Float>>(std::abs(a));
  const auto y = std::bit_cast<Bits<Float>>(std::abs(b));
  return static_cast<double>(std::signbit(a) == std::signbit(b) ? std::max(x, y) - std::min(x, y)
                                                                : x + y);
}

template <class Float>
void measure(const Table& table, const std::string& folder) {
  const auto [inputs, outputs] = read_rows<Float>(folder + "/ulp/" + table.name + ".csv");
  ASSERT_FALSE(inputs.empty());
  // A large array may get a kernel, and a small one XLA's own code.
  const Array many = tile(array(inputs), {8});
  const auto results = table.function(many).template to_vector<Float>();
  const auto untuned =
      jit(table.function, {.tuned_kernels = false})(many).template to_vector<Float>();
  const auto is_denormal = [](Float x) { return std::fpclassify(x) == FP_SUBNORMAL; };
  double worst = 0;
  int denormal = 0;
  int flushed = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const double error =
        std::max(ulps_between(results[i], outputs[i]), ulps_between(untuned[i], outputs[i]));
    if (is_denormal(inputs[i]) || is_denormal(outputs[i])) {
      ++denormal;
      flushed += error > kMostUlps ? 1 : 0;
    } else {
      worst = std::max(worst, error);
      EXPECT_LE(error, kMostUlps) << fmt::format("{}({}) is {} or {}, not {}", table.name,
                                                 inputs[i], results[i], untuned[i], outputs[i]);
    }
  }
  fmt::print("{:6} {}: at most {} ULP on {} rows; {} of {} more with a denormal are flushed\n",
             table.name, to_string(dtype_of<Float>), worst, inputs.size() - denormal, flushed,
             denormal);
}

TEST(Ulp, ElementaryFunctionsAreAsCloseAsNumPyRequiresOfItself) {
  const char* folder = std::getenv("SYSTOLE_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "SYSTOLE_TEST_DATA is not set";
  for (const Table& table : {Table{"exp", exp},
                             {"expm1", expm1},
                             {"log", log},
                             {"log1p", log1p},
                             {"sin", sin},
                             {"cos", cos},
                             {"arcsin", asin},
                             {"arctan", atan},
                             {"sinh", sinh},
                             {"tanh", tanh}}) {
    measure<float>(table, folder);
    measure<double>(table, folder);
  }
}

}  // namespace
}  // namespace systole::testing
