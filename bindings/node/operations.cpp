// Operations on arrays. They are only recorded, so they run on JavaScript's thread.
#include <numeric>

#include "values.hpp"

namespace binding {
namespace {

template <class F>
using Table = std::initializer_list<std::pair<const char*, F*>>;

const Table<decltype(systole_abs)> kUnary{{"abs", systole_abs},
                                          {"negative", systole_negative},
                                          {"square", systole_square},
                                          {"sqrt", systole_sqrt},
                                          {"exp", systole_exp},
                                          {"log", systole_log},
                                          {"sin", systole_sin},
                                          {"cos", systole_cos},
                                          {"tanh", systole_tanh},
                                          {"relu", systole_nn_relu},
                                          {"sigmoid", systole_nn_sigmoid},
                                          {"transpose", systole_transpose}};

const Table<decltype(systole_add)> kBinary{
    {"add", systole_add},         {"subtract", systole_subtract}, {"multiply", systole_multiply},
    {"divide", systole_divide},   {"pow", systole_pow},           {"maximum", systole_maximum},
    {"minimum", systole_minimum}, {"equal", systole_equal},       {"less", systole_less},
    {"greater", systole_greater}, {"matmul", systole_matmul}};

const Table<decltype(systole_sum)> kReductions{
    {"sum", systole_sum}, {"mean", systole_mean}, {"max", systole_max}, {"min", systole_min}};

const Table<decltype(systole_argmax)> kAlongAxis{{"argmax", systole_argmax},
                                                 {"softmax", systole_nn_softmax}};

systole_dtype dtype_of(Value value) {
  const std::string wanted = value.text();
  const char* name = nullptr;
  for (systole_dtype dtype = SYSTOLE_BOOL; systole_dtype_name(&name, dtype) == SYSTOLE_OK;
       ++dtype) {
    if (wanted == name) return dtype;
  }
  throw WrongType("needs a dtype such as 'f32', got '" + wanted + "'");
}

template <class Operation>
void define_operation(Value target, const char* name, Operation operation) {
  define(target, name, [operation](const Call& call) {
    return to_js(call.env, make_array([&](systole_array** out) { return operation(out, call); }));
  });
}

/// An object of its own for each family, so that index.js need not list the names again.
template <class F, class Adapter>
void define_family(Value exports, const char* family, const Table<F>& table, Adapter adapter) {
  const Value group{exports.env, object(exports.env, {})};
  for (const auto& [name, f] : table) define_operation(group, name, std::bind_front(adapter, f));
  check(napi_set_named_property(exports.env, exports.raw, family, group.raw));
}

/// The payload is a JavaScript function from a list of arrays to one.
systole_status call_javascript(systole_array** results, size_t /*result_count*/,
                               systole_array* const* arguments, size_t argument_count,
                               void* payload) {
  const auto [env, function] = *static_cast<const Value*>(payload);
  try {
    std::vector<Array> own;
    own.reserve(argument_count);
    for (std::size_t i = 0; i < argument_count; ++i)
      own.push_back(make_array([&](auto out) { return systole_array_retain(out, arguments[i]); }));
    napi_value list = to_js(env, own);
    Value result{env, nullptr};
    check(napi_call_function(env, undefined(env), function, 1, &list, &result.raw));
    return systole_array_retain(results, result.array().get());
  } catch (const std::exception& error) {
    return systole_fail(error.what());
  }
}

/// (f, arrays) -> [the value, and its gradient by each array]
napi_value value_and_grad(const Call& call) {
  using Function = std::unique_ptr<systole_function, decltype(&systole_function_free)>;
  Value callback = call[0];
  const std::vector<Array> arguments = call[1].arrays();
  std::vector<std::int32_t> positions(arguments.size());
  std::iota(positions.begin(), positions.end(), 0);

  systole_function* made = nullptr;
  check(systole_function_new(&made, 1, call_javascript, &callback, nullptr));
  const Function plain(made, systole_function_free);
  check(systole_value_and_grad(&made, plain.get(), positions.data(), positions.size()));
  const Function gradient(made, systole_function_free);
  std::vector<systole_array*> results(1 + arguments.size());
  check(systole_function_call(results.data(), results.size(), gradient.get(),
                              handles_of(arguments).data(), arguments.size()));
  return to_js(call.env, adopt(results));
}

}  // namespace

void define_operations(Value exports) {
  using Out = systole_array**;
  define_family(exports, "unary", kUnary,
                [](auto f, Out out, const Call& call) { return f(out, call[0].array().get()); });
  define_family(exports, "binary", kBinary, [](auto f, Out out, const Call& call) {
    return f(out, call[0].array().get(), call[1].array().get());
  });
  define_family(exports, "reductions", kReductions, [](auto f, Out out, const Call& call) {
    const std::vector axes = call[1].axes();
    return f(out, call[0].array().get(), axes.data(), axes.size(), call[2].flag());
  });
  define_family(exports, "alongAxis", kAlongAxis, [](auto f, Out out, const Call& call) {
    return f(out, call[0].array().get(), call[1].axis());
  });
  define_operation(exports, "array", [](Out out, const Call& call) {
    // Reading a list can run JavaScript, which could detach the bytes, so they come last.
    const systole_dtype dtype = dtype_of(call[0]);
    const std::vector shape = call[1].integers();
    const std::span bytes = call[2].bytes();
    return systole_array_from_host(out, dtype, shape.data(), shape.size(), bytes.data(),
                                   bytes.size());
  });
  define_operation(exports, "full", [](Out out, const Call& call) {
    const std::vector shape = call[1].integers();
    return systole_full(out, dtype_of(call[0]), shape.data(), shape.size(), call[2].number());
  });
  define_operation(exports, "astype", [](Out out, const Call& call) {
    return systole_astype(out, call[0].array().get(), dtype_of(call[1]));
  });
  define_operation(exports, "reshape", [](Out out, const Call& call) {
    const std::vector shape = call[1].integers();
    return systole_reshape(out, call[0].array().get(), shape.data(), shape.size());
  });
  define_operation(exports, "where", [](Out out, const Call& call) {
    return systole_where(out, call[0].array().get(), call[1].array().get(), call[2].array().get());
  });
  define(exports, "valueAndGrad", value_and_grad);
}

}  // namespace binding
