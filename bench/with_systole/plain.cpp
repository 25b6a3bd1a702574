// The rows that are one plain function.
#include "vgg19/vgg19.hpp"
#include "worker.hpp"

namespace bench {

void vgg19(const Job& job) {
  Vgg19 like;
  for (std::size_t i = 0; i < like.stages.size(); ++i)
    like.stages[i].assign(Vgg19::kDepths[i], {{}, Array(), {.padding = 1}});
  like.dense.fill({{}, Array()});
  const auto classify = [](const Vgg19& model, const Array& images) {
    return sy::Fields{{"logits", model(images)}};
  };
  repeat(job, classify, job.problem.load(like, "model"), job.read("images"));
}

void product(const Job& job) {
  const auto multiply = [](const Array& left, const Array& right) {
    return sy::Fields{{"product", sy::matmul(left, right)}};
  };
  repeat(job, multiply, job.read("left"), job.read("right"));
}

void sort(const Job& job) {
  repeat(job, [](const Array& x) { return sy::Fields{{"sorted", sy::sort(x)}}; }, job.read("x"));
}

/// Each call takes the last one's result, and only the last is waited for.
void dispatch(const Job& job) {
  const auto formula = [](const Array& x) { return 0.5 * x + 1; };
  const Array start = job.read("x");
  if (job.wants("export")) return repeat(job, formula, start);
  const auto halve = sy::jit(formula);
  sy::io::save_safetensors(job.results, sy::Fields{{"x", halve(start)}});
  serve([&](int count) {
    Array x = start;
    for (int i = 0; i < count; ++i) x = halve(x);
    sy::block_until_ready(x);
    return 0;
  });
}

}  // namespace bench
