// The steps that hold a block: loops, branches and transforms.
#include "differential/writer.hpp"

namespace systole::testing::differential {
namespace {

template <class Value>
Value call(const Block& block, std::vector<Value> values, const std::vector<Value>& arguments) {
  values.insert(values.end(), arguments.begin(), arguments.end());
  return block(std::move(values))[0];
}

std::string indented(const Block& block) {
  std::string text = " {\n  ";
  for (const char letter : block.text()) text += letter == '\n' ? "\n  " : std::string(1, letter);
  return text + "\n}";
}

enum class Test : std::uint8_t { before_end, up_to_end, not_at_end, end_is_beyond };

template <class Value>
auto goes_on(Test test, bool rises, const Value& counter, const Value& end) {
  if (test == Test::not_at_end) return counter != end;
  if (test == Test::up_to_end) return rises ? counter <= end : counter >= end;
  if (test == Test::before_end) return rises ? counter < end : counter > end;
  return rises ? end > counter : end < counter;
}

/// The derivative of the block's result along `direction`.
Tensor tangent(const Block& block, Tensors values, Tensor x, const Tensor& direction) {
  for (std::size_t i = 0; i < x.elements.size(); ++i)
    x.elements[i] = {x.elements[i].number, direction.elements[i].number, true};
  Tensor y = call(block, std::move(values), {x});
  // A direction that is not finite may spoil even what does not depend on it.
  for (const Element& each : direction.elements) {
    if (!(std::abs(each.number.value) + each.number.error < 1e6)) return y.unknown();
  }
  for (Element& each : y.elements) each = {each.varies ? each.slope : reference::Number()};
  return y;
}

}  // namespace

Block Writer::nested(const Tensors& parameters, const Tensor* like, bool differentiated) {
  Writer inner(random_);
  inner.samples_ = samples_;
  inner.samples_.insert(inner.samples_.end(), parameters.begin(), parameters.end());
  inner.is_read_.resize(inner.samples_.size());
  inner.depth_ = depth_ + 1;
  inner.is_differentiated_ = is_differentiated_ || differentiated;
  const Id last = inner.samples_.size() - 1;
  for (int count = random_.pick({1, 1, 1, 2}); count > 0; --count) inner.add_any();
  Id result = differentiated ? inner.pick_float() : inner.pick();
  if (like != nullptr) result = inner.fitted(result, like->dtype, like->shape);
  // So that each iteration counts.
  if (like != nullptr && !parameters.empty() && !random_.one_in(3))
    result = inner.combined(Binary::add, result, last);
  inner.block_.results = {result};
  return inner.block_;
}

Id Writer::add_while() {
  const Id x = pick();
  const Tensor like = sample(x);
  const DType dtype = random_.pick({i32, i32, i32, i64, i8, u32});
  const bool rises = !random_.one_in(4);
  const int start = random_.integer(-5, 5) + (dtype == u32 ? 40 : 0),
            step = random_.integer(1, 4) * (rises ? 1 : -1);
  const auto test = static_cast<Test>(random_.integer(0, 3));
  const int end = start + step * random_.integer(0, 4) -
                  (test == Test::not_at_end ? 0 : random_.integer(-1, 1));
  const Block body = nested({Tensor::scalar(dtype == u32 ? i32 : dtype, start), like}, &like);
  const DType shown = dtype == u32 ? i32 : dtype;
  const auto on_device = [=](const Arrays& v) {
    using State = std::pair<Array, Array>;
    const auto number = [&](int value) { return to_array(Tensor::scalar(dtype, value)); };
    return while_loop(
               [&](const State& state) { return goes_on(test, rises, state.first, number(end)); },
               [&](const State& state) {
                 return State(rises ? state.first + step : state.first - -step,
                              call(body, v, {astype(state.first, shown), state.second}));
               },
               State(number(start), v[x]))
        .second;
  };
  const auto on_host = [=](const Tensors& v) {
    Tensor carry = v[x];
    for (int i = start; goes_on(test, rises, i, end); i += step)
      carry = call(body, v, {Tensor::scalar(shown, i), carry});
    return carry;
  };
  return add(
      fmt::format("while_loop on v{}, {} from {} by {} to {}, test {}{}", x, to_string(dtype),
                  start, step, end, static_cast<int>(test), indented(body)),
      on_device, on_host);
}

Id Writer::add_scan() {
  const Id x = pick();
  const Tensor like = sample(x);
  if (random_.one_in(2)) {
    const int lower = random_.integer(-2, 2), upper = lower + random_.integer(0, 4);
    const Block body = nested({Tensor::scalar(i32, lower), like}, &like);
    return add(
        fmt::format("fori_loop on v{} from {} to {}{}", x, lower, upper, indented(body)),
        [=](const Arrays& v) {
          return fori_loop(
              lower, upper,
              [&](const Array& i, const Array& carry) { return call(body, v, {i, carry}); }, v[x]);
        },
        [=](const Tensors& v) {
          Tensor carry = v[x];
          for (int i = lower; i < upper; ++i)
            carry = call(body, v, {Tensor::scalar(i32, i), carry});
          return carry;
        });
  }
  const Id source = pick();
  const Id xs =
      fitted(source, sample(source).dtype, {random_.integer(1, 4), random_.integer(1, 4)});
  const Block body = nested({sample(xs).row(0), like}, &like);
  const bool reverse = random_.one_in(3);
  return add(
      fmt::format("scan on v{} over v{}{}{}", x, xs, reverse ? " in reverse" : "", indented(body)),
      [=](const Arrays& v) {
        const auto step = [&](const Array& carry, const Array& row) {
          const Array next = call(body, v, {row, carry});
          return std::pair(next, next);
        };
        return scan(step, v[x], v[xs], {.reverse = reverse}).second;
      },
      [=](const Tensors& v) {
        const std::int64_t length = v[xs].shape[0];
        Tensors rows(length, v[x]);
        Tensor carry = v[x];
        for (std::int64_t i = 0; i < length; ++i) {
          const std::int64_t at = reverse ? length - 1 - i : i;
          rows[at] = carry = call(body, v, {v[xs].row(at), carry});
        }
        return reference::stack(rows);
      });
}

Id Writer::add_cond() {
  const Id subject = pick();
  const Id test = condition(fitted(subject, sample(subject).dtype, {})), x = pick();
  const Tensor like = sample(x);
  const Block yes = nested({like}, &like), no = nested({like}, &like);
  return add(
      fmt::format("cond v{} on v{}{} else{}", test, x, indented(yes), indented(no)),
      [=](const Arrays& v) {
        return cond(
            v[test], [&](const Array& a) { return call(yes, v, {a}); },
            [&](const Array& a) { return call(no, v, {a}); }, v[x]);
      },
      [=](const Tensors& v) {
        const reference::Number& holds = v[test].elements[0].number;
        return holds.is_exact() ? call(holds.value != 0 ? yes : no, v, {v[x]}) : like.unknown();
      });
}

Id Writer::add_vmap() {
  Id x = pick(1);
  if (sample(x).shape[0] > 4) x = fitted(x, sample(x).dtype, {3, random_.integer(1, 9)});
  const Block body = nested({sample(x).row(0)}, nullptr);
  return add(
      fmt::format("vmap over v{}{}", x, indented(body)),
      [=](const Arrays& v) {
        return vmap([&](const Array& row) { return call(body, v, {row}); })(v[x]);
      },
      [=](const Tensors& v) {
        Tensors rows;
        for (std::int64_t i = 0; i < v[x].shape[0]; ++i)
          rows.push_back(call(body, v, {v[x].row(i)}));
        return reference::stack(rows);
      });
}

Id Writer::add_derivative() {
  Id x = pick_float();
  if (sample(x).size() > 12)
    x = fitted(x, sample(x).dtype, {random_.integer(1, 3), random_.integer(2, 4)});
  const Tensor like = sample(x);
  if (random_.one_in(3)) {
    const Id direction = constant(like.dtype, like.shape);
    const Block body = nested({like}, nullptr, true);
    return add(
        fmt::format("jvp at v{} along v{}{}", x, direction, indented(body)),
        [=](const Arrays& v) {
          return jvp([&](const Array& a) { return call(body, v, {a}); }, v[x], v[direction]).second;
        },
        [=](const Tensors& v) { return tangent(body, v, v[x], v[direction]); });
  }
  const Block body = nested({like}, nullptr, true);
  return add(
      fmt::format("grad of the sum at v{}{}", x, indented(body)),
      [=](const Arrays& v) {
        return grad([&](const Array& a) { return sum(call(body, v, {a})); })(v[x]);
      },
      [=](const Tensors& v) {
        return Tensor::build(like.dtype, like.shape, [&](const Position& p) {
          const Tensor unit = Tensor::build(like.dtype, like.shape, [&](const Position& q) {
            return Element{{p == q ? 1.0L : 0.0L}};
          });
          const Tensor slopes = tangent(body, v, v[x], unit);
          // The backward pass adds up in the dtypes that it passes through.
          return convert(sum(slopes.elements, slopes.dtype == like.dtype ? like.dtype : f32),
                         slopes.dtype, like.dtype);
        });
      });
}

}  // namespace systole::testing::differential
