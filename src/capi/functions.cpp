// C callbacks as functions of arrays, and their transforms.
#include <algorithm>

#include "capi/handles.hpp"
#include "ir/fail.hpp"
#include "ir/type.hpp"
#include "systole/autodiff.hpp"
#include "systole/control_flow.hpp"
#include "systole/jit.hpp"
#include "systole/vmap.hpp"

namespace systole::detail::capi {
namespace {

/// The handles that a body gives away. It may store one twice.
struct Results {
  explicit Results(std::size_t count) : handles(count) {}
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;
  ~Results() {
    std::ranges::sort(handles);
    std::for_each(handles.begin(), std::unique(handles.begin(), handles.end()), systole_array_free);
  }

  std::vector<systole_array*> handles;
};

Arrays run_body(systole_function_body body, void* payload, std::size_t result_count,
                const Arrays& arguments) {
  // In a scope, the arguments are safe from a body that frees or returns one.
  const CallbackScopes lent;
  run_callback([] { return systole_scope_begin(); });
  const std::vector<systole_array*> handles =
      ir::map(arguments, [](const Array& x) { return wrap(x); });

  const CallbackScopes own;
  Results results(result_count);
  run_callback([&] {
    return body(results.handles.data(), result_count, handles.data(), handles.size(), payload);
  });
  for (std::size_t i = 0; i < result_count; ++i) {
    if (results.handles[i] == nullptr)
      refuse("a function's body returned SYSTOLE_OK, but stored no array in `results[{}]`", i);
  }
  return get(results.handles.data(), result_count, "results");
}

std::vector<int> positions_of(const int32_t* positions, std::size_t count, const char* name) {
  const std::vector<int> list = list_of(positions, count, name);
  for (const int position : list) {
    if (position < 0) refuse("`{}` holds {}, but positions count from 0", name, position);
    if (std::ranges::count(list, position) > 1) refuse("`{}` holds {} twice", name, position);
  }
  return list;
}

void require_arguments(const char* transform, const std::vector<int>& positions,
                       const Arrays& arguments) {
  for (const int position : positions) {
    if (position < std::ssize(arguments)) continue;
    fail("{}: a call with {} arguments has none at position {}; positions count from 0", transform,
         arguments.size(), position);
  }
}

// The templates count C++ arguments, and a list would be one. Their compiled halves take any
// number.

Function jitted(const Function& f, const std::vector<int>& donate) {
  return {f.result_count, [f, cache = make_jit_cache({.donate = donate})](const Arrays& arguments) {
            return call_jitted(
                       *cache, nullptr, flatten(arguments),
                       [&](const Arrays& traced) { return flatten(f.call(traced)); },
                       [](const Arrays&) { return std::shared_ptr<const void>(); })
                .leaves;
          }};
}

Function batched(const Function& f, const std::vector<int>& positions) {
  return {f.result_count, [=](const Arrays& arguments) {
            require_arguments("vmap", positions, arguments);
            std::vector<std::optional<int>> axes(arguments.size());
            for (const int position : positions) axes[position] = 0;
            return vmap(flatten(arguments), axes, 0,
                        [&](const Arrays& rows) { return flatten(f.call(rows)); });
          }};
}

Arrays with_gradients(const Function& f, const std::vector<int>& positions, Arrays arguments) {
  require_arguments("grad", positions, arguments);
  const Arrays chosen = ir::map(positions, [&](int position) {
    const Array& x = arguments[position];
    if (!ir::is_inexact(x.dtype())) {
      fail("grad: argument {} is {}, and only floats have derivatives; leave its position out",
           position, ir::Type{x.dtype(), x.shape()});
    }
    return x;
  });
  const auto [results, gradients] = systole::value_and_grad([&](const Arrays& traced) {
    for (std::size_t i = 0; i < traced.size(); ++i) arguments[positions[i]] = traced[i];
    const Arrays all = f.call(arguments);
    return std::pair(all[0], ir::drop(all, 1));
  })(chosen);
  return ir::join(ir::join(Arrays{results.first}, results.second), gradients);
}

Arrays scanned(const Function& step, std::size_t carry_count, const Arrays& arguments) {
  if (arguments.size() <= carry_count) {
    fail("scan: needs the {} arrays of the carry and at least one to scan over, got {} in all",
         carry_count, arguments.size());
  }
  const auto [carry, ys] = systole::scan(
      [&](const Arrays& state, const Arrays& x) {
        const Arrays all = step.call(ir::join(state, x));
        return std::pair(ir::take(all, carry_count), ir::drop(all, carry_count));
      },
      ir::take(arguments, carry_count), ir::drop(arguments, carry_count));
  return ir::join(carry, ys);
}

}  // namespace
}  // namespace systole::detail::capi

using namespace systole::detail::capi;
using systole::detail::Arrays;

systole_status systole_function_new(systole_function** out, size_t result_count,
                                    systole_function_body body, void* payload,
                                    systole_destructor destroy) {
  Payload owned(payload, destroy);
  return make(__func__, out, [&] {
    required(body, "body");
    return Function{result_count, [=, shared = std::make_shared<Payload>(std::move(owned))](
                                      const Arrays& arguments) {
                      return run_body(body, shared->data(), result_count, arguments);
                    }};
  });
}

systole_status systole_function_result_count(size_t* count, const systole_function* f) {
  return answer(__func__, count, [&] { return get(f, "f").result_count; });
}

systole_status systole_function_call(systole_array** results, size_t result_count,
                                     const systole_function* f, systole_array* const* arguments,
                                     size_t argument_count) {
  return make_many(__func__, results, result_count, [&] {
    const Function& function = get(f, "f");
    // Before the call, which may use up donated arguments.
    require_result_count(result_count, function.result_count);
    return function.call(get(arguments, argument_count, "arguments"));
  });
}

systole_status systole_jit(systole_function** out, const systole_function* f, const int32_t* donate,
                           size_t count) {
  return make(__func__, out,
              [&] { return jitted(get(f, "f"), positions_of(donate, count, "donate")); });
}

systole_status systole_value_and_grad(systole_function** out, const systole_function* f,
                                      const int32_t* positions, size_t count) {
  return make(__func__, out, [&] {
    const Function& function = get(f, "f");
    if (function.result_count == 0) refuse("`f` has no result to differentiate");
    if (count == 0) refuse("`positions` is empty; name the arguments to differentiate by");
    return Function{
        function.result_count + count,
        std::bind_front(with_gradients, function, positions_of(positions, count, "positions"))};
  });
}

systole_status systole_vmap(systole_function** out, const systole_function* f,
                            const int32_t* positions, size_t count) {
  return make(__func__, out, [&] {
    const Function& function = get(f, "f");
    if (count == 0) refuse("`positions` is empty; name the arguments that hold the batch");
    return batched(function, positions_of(positions, count, "positions"));
  });
}

systole_status systole_while_loop(systole_function** out, const systole_function* keep_going,
                                  const systole_function* body) {
  return make(__func__, out, [&] {
    const Function& test = get(keep_going, "keep_going");
    const Function& step = get(body, "body");
    if (test.result_count != 1)
      refuse("`keep_going` must have 1 result, and has {}", test.result_count);
    return Function{step.result_count, [test, step](const Arrays& carry) {
                      return systole::while_loop(
                          [&](const Arrays& now) { return test.call(now)[0]; }, step.call, carry);
                    }};
  });
}

systole_status systole_scan(systole_function** out, const systole_function* step,
                            size_t carry_count) {
  return make(__func__, out, [&] {
    const Function& function = get(step, "step");
    if (function.result_count < carry_count)
      refuse("`step` has {} results, too few for a carry of {}", function.result_count,
             carry_count);
    return Function{function.result_count, std::bind_front(scanned, function, carry_count)};
  });
}
