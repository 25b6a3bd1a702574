#include "timing.hpp"

#include <chrono>
#include <istream>
#include <ostream>

#include "expression.hpp"
#include "systole/systole.hpp"

namespace conformance {
namespace {

bool is_inexact(const Array& x) {
  return isdtype(x.dtype(), "real floating") || isdtype(x.dtype(), "complex floating");
}

/// From the arguments of `f`, and then the cotangents of its inexact results.
Function gradient_of(const Function& f, std::size_t arity) {
  return [f, arity](const Arrays& inputs) {
    const Arrays xs(inputs.begin(), inputs.begin() + static_cast<std::ptrdiff_t>(arity));
    Arrays varied;
    std::ranges::copy_if(xs, std::back_inserter(varied), is_inexact);
    const auto of_varied = [&](const Arrays& values) {
      Arrays all = xs;
      auto next = values.begin();
      for (Array& x : all) x = is_inexact(x) ? *next++ : x;
      Arrays ys = f(all);
      std::erase_if(ys, std::not_fn(is_inexact));
      return ys;
    };
    auto [ys, pull_back] = vjp(of_varied, varied);
    for (std::size_t i = 0; i < ys.size(); ++i)
      ys[i] = reshape(astype(inputs.at(arity + i), ys[i].dtype()), ys[i].shape());
    return pull_back(ys);
  };
}

/// Compiles the case, and stores its results.
std::function<void()> prepare(const json& request) {
  const auto inputs = io::load_safetensors(request["inputs"].get<std::string>());
  Arrays xs;
  xs.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) xs.push_back(inputs.at(std::to_string(i)));
  auto f = std::any_cast<Function>(evaluate(request["function"], {}));
  if (request["gradient"]) f = gradient_of(f, request["function"]["lambda"].size());
  if (request["batched"]) f = vmap(f);
  const auto compiled = jit(f);
  Scope results;
  for (const Array& y : compiled(xs))
    results[std::to_string(results.size())] = y.dtype() == c128 ? astype(y, c64) : y;
  io::save_safetensors(request["results"].get<std::string>(), results);
  return [compiled, xs] { block_until_ready(compiled(xs)); };
}

}  // namespace

void time_cases(std::istream& requests, std::ostream& answers) {
  json current;
  std::function<void()> run;
  for (std::string line; std::getline(requests, line);) {
    json answer;
    try {
      const json request = json::parse(line);
      const auto start = std::chrono::steady_clock::now();
      if (request.is_number()) {
        for (int i = 0; i < request; ++i) run();
      } else {
        current = request;
        run = prepare(current);
      }
      answer = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    } catch (const std::exception& error) {
      answer = error.what();
    }
    answers << answer << '\n' << std::flush;
  }
}

}  // namespace conformance
