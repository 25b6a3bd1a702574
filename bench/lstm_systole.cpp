// Systole's side of the benchmark. worker.py describes the protocol.
#include <chrono>
#include <iomanip>
#include <iostream>

#include "lm/model.hpp"

namespace {

namespace sy = systole;
using Model = lm::Lstm;
using sy::Array;

struct Training {
  Model model;
  sy::optim::Adam::State<Model> optimiser;
  Model::State state;
  Array loss;
  SYSTOLE_FIELDS(model, optimiser, state, loss)
};

sy::optim::Adam adam() { return {.learning_rate = 2e-3}; }

std::pair<Array, Model::State> loss(const Model& model, const Model::State& state,
                                    const Array& window) {
  const auto [next, logits] = model(state, sy::slice_in_dim(window, 0, -1));
  return {sy::mean(sy::nn::cross_entropy(logits, sy::slice_in_dim(window, 1, window.shape(0)))),
          next};
}

Training step(const Training& now, const Array& batches) {
  const auto [value, gradients] = sy::value_and_grad(loss)(
      now.model, now.state, batches[now.optimiser.step % batches.shape(0)]);
  const auto [model, optimiser] = adam().update(now.model, gradients, now.optimiser);
  return {model, optimiser, value.second, value.first};
}

Training steps(const Training& start, const Array& batches, const Array& count) {
  return sy::while_loop(
      [&](const Training& now) { return now.optimiser.step < start.optimiser.step + count; },
      [&](const Training& now) { return step(now, batches); }, start);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw sy::Error("usage: systole_bench_lstm PROBLEM GRADIENTS loop|step");
  const bool loop_on_device = std::string_view(argv[3]) == "loop";
  const sy::io::SafetensorsFile problem(argv[1]);
  const Array batches = problem.load(Array(), "batches");
  const Model model = problem.load(Model{sy::nn::Embedding(), {{}, {}}, {{}, Array()}}, "model");
  Training training{model, adam().init(model), model.zero_state(batches.shape(2)), sy::zeros({})};
  sy::io::save_safetensors(argv[2],
                           sy::jit(sy::grad(loss))(model, training.state, batches[0]).first);

  const auto one = sy::jit(step, {.donate = {0}});
  const auto many = sy::jit(steps, {.donate = {0}});
  for (int count = 0; std::cin >> count;) {
    const auto start = std::chrono::steady_clock::now();
    if (loop_on_device) {
      training = many(training, batches, sy::array(count));
    } else {
      for (int i = 0; i < count; ++i) training = one(training, batches);
    }
    sy::block_until_ready(training);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    std::cout << std::setprecision(9) << seconds.count() << ' ' << training.loss.item<double>()
              << '\n'
              << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
