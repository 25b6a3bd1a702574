#include "differential/writer.hpp"

namespace systole::testing::differential {

std::string describe(const Tensor& tensor) {
  const auto values = map(
      tensor.elements, [](const Element& each) { return static_cast<double>(each.number.value); });
  return fmt::format("{}[{}] {{{}}}", to_string(tensor.dtype), fmt::join(tensor.shape, ","),
                     fmt::join(values, ", "));
}

Tensor Writer::add_argument() {
  const DType dtype = any_dtype();
  is_read_.push_back(true);
  return samples_.emplace_back(any_tensor(dtype, any_shape()));
}

Block Writer::write(int count) {
  while (count-- > 0) add_any();
  for (Id x = 0; x < samples_.size(); ++x) {
    if (!is_read_[x]) block_.results.push_back(x);
  }
  return block_;
}

void Writer::add_any() {
  std::vector<Id (Writer::*)()> kinds{
      &Writer::add_unary,         &Writer::add_unary,   &Writer::add_binary,
      &Writer::add_binary,        &Writer::add_chain,   &Writer::add_choice,
      &Writer::add_reduction,     &Writer::add_product, &Writer::add_rearrangement,
      &Writer::add_rearrangement, &Writer::add_join,    &Writer::add_update,
      &Writer::add_update,        &Writer::add_dynamic, &Writer::add_lookup};
  if (depth_ < 2)
    kinds.insert(kinds.end(),
                 {&Writer::add_while, &Writer::add_scan, &Writer::add_cond, &Writer::add_vmap});
  if (depth_ < 2 && !is_differentiated_) kinds.insert(kinds.end(), 2, &Writer::add_derivative);
  const Id made = (this->*kinds[below(std::ssize(kinds))])();
  is_read_[made] = false;
}

Id Writer::add(const std::string& text, decltype(Step::on_device) on_device,
               decltype(Step::on_host) on_host) {
  const Tensor made = on_host(samples_);
  block_.steps.push_back({fmt::format("v{}: {}[{}] = {}", samples_.size(), to_string(made.dtype),
                                      fmt::join(made.shape, ","), text),
                          std::move(on_device), std::move(on_host)});
  samples_.push_back(made);
  is_read_.push_back(true);
  return samples_.size() - 1;
}

Id Writer::pick(int least_rank) {
  constexpr std::int64_t kMostElements = 128;
  Id x = random_.one_in(3) ? below(std::ssize(samples_)) : samples_.size() - 1;
  is_read_[x] = is_read_[x] || !random_.one_in(4);
  if (sample(x).dtype == boolean) x = converted(x, any_dtype());
  if (sample(x).rank() >= least_rank && sample(x).rank() < 5 && sample(x).size() <= kMostElements)
    return x;
  Shape shape = any_shape();
  while (std::ssize(shape) < least_rank) shape.push_back(random_.integer(1, 3));
  return fitted(x, sample(x).dtype, shape);
}

Id Writer::pick_float(int least_rank) {
  const Id x = pick(least_rank);
  return is_float(sample(x).dtype) ? x : converted(x, random_.pick({f32, f64}));
}

DType Writer::any_dtype() {
  return random_.pick({f32, f32, f32, f32, f64, f64, i32, i32, i64, i8, u8});
}

// Some are long enough for vector instructions.
Shape Writer::any_shape() {
  Shape shape(random_.pick({0, 1, 1, 1, 2, 2, 3}));
  for (std::int64_t& extent : shape) extent = random_.integer(1, 4);
  if (!shape.empty() && shape.size() < 3 && random_.one_in(3))
    shape.back() = random_.integer(5, 33);
  return shape;
}

Tensor Writer::any_tensor(DType dtype, const Shape& shape) {
  return Tensor::build(dtype, shape, [&](const Position&) {
    const int whole = random_.one_in(4) ? random_.integer(-120, 120) : random_.integer(-4, 4);
    if (!is_float(dtype)) return convert({{static_cast<long double>(whole)}}, i64, dtype);
    const double usual = random_.one_in(3) ? whole / 2.0 : random_.real(-2, 2);
    const bool is_extreme = shape.empty() && random_.one_in(4);
    return convert(
        {{is_extreme ? random_.pick({0.0, 1.0, -1.0, 1e-8, 1e8, 1e25, 1e-25, 49.0}) : usual}}, f64,
        dtype);
  });
}

}  // namespace systole::testing::differential
