// Systole's side of the benchmark. ../worker.py gives the protocol.
#pragma once

#include <functional>
#include <string>
#include <systole/systole.hpp>

namespace bench {

namespace sy = systole;
using sy::Array;

struct Job {
  sy::io::SafetensorsFile problem;
  std::string results, variant;

  Array read(const std::string& name) const { return problem.load(Array(), name); }
  bool wants(const std::string& word) const { return variant.find(word) != std::string::npos; }
};

/// What the variant `export` compiles for.
std::string target();

/// `run` does the work so many times, and returns only when it is done. With `prepare`, it is
/// asked for one run at a time, after a call of that which is not timed.
void serve(const std::function<double(int)>& run, const std::function<void()>& prepare = nullptr);

/// Prints what a run asks of the GPU, for a program that has just been compiled.
void describe(const std::string& dump, const sy::Executable& program);

template <class F, class... Args>
void repeat(const Job& job, const F& f, const Args&... arguments) {
  if (job.wants("export")) return describe(job.results, sy::compile(f, {target()}, arguments...));
  const auto compiled = sy::jit(f);
  sy::io::save_safetensors(job.results, compiled(arguments...));
  serve([&](int count) {
    for (int i = 0; i < count; ++i) sy::block_until_ready(compiled(arguments...));
    return 0;
  });
}

template <class Model, class Moments, class State>
struct Training {
  Model model;
  Moments moments;
  State state;
  Array loss;
  SYSTOLE_FIELDS(model, moments, state, loss)
};

/// `loss` maps (model, state, window) to the loss and the next state.
template <class Loss, class Model, class State, class Optimiser = sy::optim::AdamW>
void train(const Job& job, const Loss& loss, const Model& model, const State& state,
           const Optimiser& optimiser, double clip = 0) {
  using Now = Training<Model, decltype(optimiser.init(model)), State>;
  const auto step = [&](const Now& now, const Array& batches) {
    auto [value, gradients] = sy::value_and_grad(loss)(
        now.model, now.state, batches[now.moments.step % batches.shape(0)]);
    if (clip > 0) gradients = sy::optim::clip_by_global_norm(gradients, clip);
    const auto [next, moments] = optimiser.update(now.model, gradients, now.moments);
    return Now{next, moments, value.second, value.first};
  };
  const auto steps = [&](const Now& start, const Array& batches, const Array& count) {
    return sy::while_loop(
        [&](const Now& now) { return now.moments.step < start.moments.step + count; },
        [&](const Now& now) { return step(now, batches); }, start);
  };
  const Array batches = job.read("batches");
  Now now{model, optimiser.init(model), state, sy::zeros({})};
  if (job.wants("export")) {
    return describe(job.results,
                    job.wants("loop")
                        ? sy::compile(steps, {target(), {0}}, now, batches, sy::array(1))
                        : sy::compile(step, {target(), {0}}, now, batches));
  }
  if (!job.wants("cold"))
    sy::io::save_safetensors(job.results, sy::jit(sy::grad(loss))(model, state, batches[0]).first);
  const auto one = sy::jit(step, {.donate = {0}});
  const auto many = sy::jit(steps, {.donate = {0}});
  serve([&](int count) {
    if (job.wants("loop")) {
      now = many(now, batches, sy::array(count));
    } else {
      for (int i = 0; i < count; ++i) now = one(now, batches);
    }
    sy::block_until_ready(now);
    return now.loss.template item<double>();
  });
}

void lstm(const Job& job);
void custom_rnn(const Job& job);
void lstm_sample(const Job& job);
void gpt_small(const Job& job);
void gpt2_decode(const Job& job);
void llama_prompt(const Job& job);
void llama_decode(const Job& job);
void lora(const Job& job);
void vgg19(const Job& job);
void resnet(const Job& job);
void depthwise(const Job& job);
void dispatch(const Job& job);
void product(const Job& job);
void gp_gradient(const Job& job);
void eigh(const Job& job);
void svd(const Job& job);
void sort(const Job& job);
void lifted(const Job& job);
void kepler(const Job& job);
void projectile(const Job& job);
void mandelbrot(const Job& job);

}  // namespace bench
