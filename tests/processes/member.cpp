// One of several processes. It acts out the scene that group_test.cpp names, and prints what it
// sees.
#include <csignal>
#include <iostream>
#include <sstream>
#include <thread>

#include "systole/systole.hpp"

namespace sy = systole;

namespace {

void say(const sy::ProcessGroup& group, const std::string& what,
         const std::vector<sy::Array>& arrays) {
  std::ostringstream line;
  line << group.index() << ' ' << what;
  for (const sy::Array& x : arrays) {
    line << ' ' << to_string(sy::ArrayType{x.dtype(), x.shape()});
    for (const auto z : x.to_vector<std::complex<double>>())
      line << ' ' << z.real() + 1000 * z.imag();
  }
  std::cout << line.str() + '\n' << std::flush;
}

void exchange(const sy::ProcessGroup& group) {
  const int own = group.index() + 1;
  const sy::Array x = sy::array({own, 10 * own});
  say(group, "sum",
      group.sum(std::vector{x, sy::astype(x, sy::bf16), x > 1, sy::zeros({0}),
                            sy::array(std::complex<float>(1, static_cast<float>(own)))}));
  say(group, "mean", {group.mean(x)});
  say(group, "broadcast", {group.broadcast(x, group.size() - 1)});
  say(group, "gather", {group.gather(x)});
  say(group, "large", {sy::min(group.sum(sy::full({1 << 20}, own, sy::f64)))});
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string scene = argc > 1 ? argv[1] : "";
  const sy::ProcessGroup group({.on_loss = [](const std::string& cause) {
    std::cerr << "on_loss: " + cause + '\n';
    std::_Exit(3);
  }});
  const bool is_last = group.index() + 1 == group.size();
  if (scene == "exchange") exchange(group);
  if (scene == "devices") sy::devices();
  if (scene == "mismatch")
    group.sum(sy::nn::Linear{sy::zeros({2, 2}), sy::zeros({is_last ? 3 : 2})});
  if (scene == "early" && is_last) return 0;
  if (scene == "busy" && is_last) std::this_thread::sleep_for(std::chrono::seconds(5));
  if ((scene == "freeze" || scene == "stuck") && is_last) std::raise(SIGSTOP);
  if (scene == "stuck") std::this_thread::sleep_for(std::chrono::hours(1));
  group.barrier();
} catch (const std::exception& error) {
  std::cerr << std::string(error.what()) + '\n';
  return 1;
}
