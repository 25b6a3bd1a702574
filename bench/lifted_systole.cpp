// The lifted and the native contestant of lifted.py, which gives the protocol.
#include <chrono>
#include <functional>
#include <iostream>
#include <systole/systole.hpp>

#include "lifted_functions.hpp"

namespace sy = systole;
using sy::Array;

namespace {

void serve(const std::function<void()>& run) {
  for (int count = 0; std::cin >> count;) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) run();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    std::cout << seconds.count() << " 0\n" << std::flush;
  }
}

template <class Function, class Loop>
void contend(Function* function, Loop* loop, bool native, const sy::Fields& inputs,
             const char* output) {
  const Array& x = inputs.at("x");
  const Array& y = inputs.at("y");
  if (native) {
    const std::vector<double> first = x.to_vector<double>();
    const std::vector<double> second = y.to_vector<double>();
    std::vector<double> out(first.size());
    const auto run = [&] { loop(first.data(), second.data(), out.data(), out.size()); };
    run();
    sy::io::save_safetensors(output, sy::Fields{{"out", sy::array(out)}});
    serve(run);
  } else {
    const auto all = sy::jit(sy::vmap(sy::lifted(function)));
    sy::io::save_safetensors(output, sy::Fields{{"out", all(x, y)}});
    serve([&] { sy::block_until_ready(all(x, y)); });
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5)
    throw sy::Error("usage: systole_bench_lifted FUNCTION INPUTS OUTPUT lifted|native");
  const std::string_view name = argv[1];
  const bool native = std::string_view(argv[4]) == "native";
  const sy::Fields inputs = sy::io::SafetensorsFile(argv[2]).load(sy::Fields{{"x", {}}, {"y", {}}});
  if (name == "kepler") {
    contend(kepler, all_kepler, native, inputs, argv[3]);
  } else if (name == "range") {
    contend(range, all_range, native, inputs, argv[3]);
  } else if (name == "mandelbrot") {
    contend(mandelbrot, all_mandelbrot, native, inputs, argv[3]);
  } else {
    throw sy::Error("the function must be kepler, range or mandelbrot");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
