#include "differential/program.hpp"

#include <fmt/format.h>

#include "differential/writer.hpp"
#include "support/arrays.hpp"

namespace systole::testing::differential {
namespace {

template <class Values, class Run>
Values run_steps(const Block& block, Values values, Run Step::* run) {
  for (const Step& step : block.steps) values.push_back((step.*run)(values));
  return map(block.results, [&](std::size_t result) { return values[result]; });
}

template <class T>
std::vector<long double> widened(const Array& x) {
  const std::vector<T> values = x.to_vector<T>();
  return {values.begin(), values.end()};
}

}  // namespace

Arrays Block::operator()(Arrays values) const {
  return run_steps(*this, std::move(values), &Step::on_device);
}
Tensors Block::operator()(Tensors values) const {
  return run_steps(*this, std::move(values), &Step::on_host);
}

std::string Block::text() const {
  std::string all;
  for (const Step& step : steps) all += step.text + '\n';
  return all + fmt::format("return v{}", fmt::join(results, ", v"));
}

Program::Program(std::uint64_t seed) {
  Random random(seed);
  Writer writer(random);
  for (int count = random.integer(1, 3); count > 0; --count)
    arguments.push_back(writer.add_argument());
  body = writer.write(random.one_in(32) ? random.integer(5, 14) : random.integer(2, 4));
}

std::string Program::text() const {
  std::string all;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    all += fmt::format("v{} = argument {}\n", i, describe(arguments[i]));
  return all + body.text();
}

Array to_array(const Tensor& tensor) {
  const auto as = [&]<class T>(T /*zero*/) {
    return array(
        map(tensor.elements, [](const Element& each) { return static_cast<T>(each.number.value); }),
        tensor.shape);
  };
  switch (tensor.dtype) {
    case f32:
      return as(0.F);
    case f64:
      return as(0.0);
    case i8:
      return as(std::int8_t{});
    case u8:
      return as(std::uint8_t{});
    case i32:
      return as(std::int32_t{});
    case u32:
      return as(std::uint32_t{});
    case u64:
      return as(std::uint64_t{});
    default:
      return as(std::int64_t{});
  }
}

std::string disagreement(const Arrays& actual, const Tensors& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Array& x = actual.at(i);
    if (x.dtype() != expected[i].dtype || x.shape() != expected[i].shape)
      return fmt::format("result {} is {}, not {}", i, type_name(x), describe(expected[i]));
    const auto values = is_float(x.dtype()) ? widened<double>(x)
                        : x.dtype() == u64  ? widened<std::uint64_t>(x)
                                            : widened<std::int64_t>(x);
    for (std::size_t k = 0; k < values.size(); ++k) {
      const reference::Number& wanted = expected[i].elements[k].number;
      if (!wanted.admits(values[k]))
        return fmt::format("element {} of result {} is {}, not {} ± {}", k, i, values[k],
                           wanted.value, wanted.error);
    }
  }
  return "";
}

}  // namespace systole::testing::differential
