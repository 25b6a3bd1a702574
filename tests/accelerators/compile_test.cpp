// Our programs, against what is known of a TPU, and in the vendors' compilers. Only
// `make accelerators` runs the tests that need those.
#include <set>

#include "../../examples/vgg19/vgg19.hpp"
#include "array/structure.hpp"
#include "array/trace.hpp"
#include "compile/lowered.hpp"
#include "lm/pretrained.hpp"
#include "lm/training.hpp"
#include "support/files.hpp"
#include "support/function_table.hpp"
#include "support/target.hpp"
#include "support/tpu.hpp"

namespace systole::testing {
namespace {

bool is_inexact(const Array& x) {
  return isdtype(x.dtype(), "real floating") || isdtype(x.dtype(), "complex floating");
}

Arrays arguments(const Function& row, bool narrow) {
  Arrays all;
  for (const auto& [shape, dtype] : row.inputs)
    all.push_back(zeros(shape, narrow && dtype == f64    ? f32
                               : narrow && dtype == c128 ? c64
                                                         : dtype));
  return all;
}

/// The row's results, and a gradient by each of its floats, for a batch.
Arrays with_gradients(const Function& row, V all) {
  const auto loss = [&](V floats) {
    Arrays given = all;
    auto next = floats.begin();
    for (Array& x : given) x = is_inexact(x) ? *next++ : x;
    const Arrays results = row.f(given);
    Array total = array(0.0f);
    for (const Array& y : results) total += is_inexact(y) ? real(sum(y * y)) : array(0.0f);
    return std::pair(total, results);
  };
  Arrays floats;
  std::ranges::copy_if(all, std::back_inserter(floats), is_inexact);
  return floats.empty() ? row.f(all) : tree::leaves(grad(loss)(floats));
}

Arrays alone_and_batched(const Function& row, V all) {
  const auto f = [&](V some) { return with_gradients(row, some); };
  if (all.empty()) return f(all);
  const auto twice = [](const Array& x) { return stack({x, flip(x)}); };
  return tree::leaves(std::pair(f(all), vmap(f)(tree::map(twice, all))));
}

/// An `Executable` refuses such a function, on any platform.
bool needs_the_host(const Function& row) { return std::string_view(row.name) == "check_nans"; }

/// Every primitive of a mesh, with its gradient.
Array exchanges(const Array& x, std::int64_t devices) {
  const Mesh mesh{{"data", devices}};
  const auto body = [&](const Array& block) {
    const Array sent = ppermute(sin(block), "data", {{0, devices - 1}}) * axis_index("data");
    return psum(sum(square(reduce_scatter(square(all_gather(sent, "data")), "data"))), "data");
  };
  return grad(shard_map(body, mesh, {{"data"}}, {{}}))(shard(x, mesh, {{}, "data"}));
}

/// The target with eight chips.
std::string eight_of_target() {
  const std::string target = test_target();
  return target.starts_with("cuda")
             ? target
             : target + (target == "tpu:v4" || target == "tpu:v5p" ? ":2x2x2" : ":2x4");
}

TEST(Rows, ReachEveryPrimitiveThatIsLowered) {
  using detail::ir::Op;
  std::set<Op> missing;
  for (int op = 0; op <= static_cast<int>(Op::check); ++op) missing.insert(static_cast<Op>(op));
  // These are for one platform alone, or are gone before a graph is emitted.
  for (const Op op : {Op::pullback, Op::fused, Op::outline, Op::kernel, Op::store, Op::barrier,
                      Op::group, Op::batched, Op::watch, Op::check})
    missing.erase(op);
  // Only lifted code and the passes make these.
  for (const Op op : {Op::tailored, Op::with_slope, Op::opaque, Op::unfused}) missing.erase(op);
  const auto collectives = detail::trace(
      "test", {{f32, {8, 8}}}, [](V all) { return detail::flatten(exchanges(all[0], 8)); });
  std::erase_if(missing, [&](Op op) { return contains(*collectives.graph, op); });
  for (const Function& row : all_rows()) {
    const auto traced =
        detail::trace("test", detail::types_of(detail::flatten(arguments(row, false))),
                      [&](V all) { return detail::flatten(alone_and_batched(row, all)); },
                      {.bake_literals = true, .backend = &detail::compiler::kPortable});
    std::erase_if(missing, [&](Op op) { return contains(*traced.graph, op); });
  }
  for (const Op op : missing) ADD_FAILURE() << to_string(op);
}

bool asks_for_bits(const Function& row) { return std::string_view(row.name) == "bitcast"; }

/// Whether, in 64 bits, the row itself asks for what a TPU has not.
bool is_beyond_a_tpu(const Function& row) {
  return asks_for_bits(row) || has_c128(to_stablehlo(row.f, arguments(row, false)));
}

TEST_P(Functions, HoldNothingThatATpuRefuses) {
  using namespace detail;
  const Function& row = GetParam();
  for (const bool narrow : {true, false}) {
    const Traced traced = trace("test", types_of(flatten(arguments(row, narrow))),
                                [&](V all) { return flatten(alone_and_batched(row, all)); },
                                {.bake_literals = true, .backend = &compiler::kPortable});
    const auto for_tpu = [&] {
      return compiler::Lowered(traced.graph, {}, compiler::backend_for(pjrt::Platform::tpu),
                               {compiler::Reliance::nothing})
          .emit();
    };
    if (!narrow && is_beyond_a_tpu(row)) {
      EXPECT_ERROR(": a TPU ", for_tpu());
      EXPECT_EQ(!suits_a_tpu(compiler::portable_module(traced.graph)), asks_for_bits(row));
      continue;
    }
    for (const std::string& module : {compiler::portable_module(traced.graph), for_tpu()}) {
      EXPECT_TRUE(suits_a_tpu(module));
      EXPECT_FALSE(has_c128(module));
    }
  }
}

TEST_P(Functions, GiveWithATpusF64WhatTheyGiveWithDoubles) {
  const Function& row = GetParam();
  const auto is_complex = [](const Input& input) { return input.dtype == c128; };
  if (asks_for_bits(row) || std::ranges::any_of(row.inputs, is_complex)) return;
  Arrays all;
  for (const auto& [shape, dtype] : row.inputs) {
    const Array x = noise(shape, static_cast<int>(all.size()) + 1);
    const bool is_real = isdtype(dtype, "real floating");
    all.push_back(astype(is_real ? x : astype(x * 1000, i32) % (dtype == boolean ? 2 : 4), dtype));
  }
  const auto f = [&](V some) { return with_gradients(row, some); };
  const Arrays got = on_pairs(49, f, all), expected = compile_stablehlo(to_stablehlo(f, all))(all);
  for (std::size_t i = 0; i < got.size(); ++i) {
    // The terms are near 1, also where they cancel.
    const double tolerance = got[i].dtype() == f64 ? 1e-10 : 1e-5;
    const std::vector<double> actual = numbers(got[i]), wanted = numbers(expected[i]);
    for (std::size_t k = 0; k < actual.size(); ++k) {
      if (actual[k] == wanted[k] || (std::isnan(actual[k]) && std::isnan(wanted[k]))) continue;
      ASSERT_NEAR(actual[k], wanted[k], tolerance * std::max(1.0, std::abs(wanted[k]))) << i;
    }
  }
}

TEST_P(Functions, CompileForTheTarget) {
  if (test_target().empty() || needs_the_host(GetParam())) GTEST_SKIP();
  const auto f = [&](V all) { return alone_and_batched(GetParam(), all); };
  EXPECT_NO_THROW(compile(f, {test_target()}, arguments(GetParam(), true)));
}

TEST_P(Functions, CompileIn64BitsForTheTarget) {
  if (test_target().empty() || needs_the_host(GetParam())) GTEST_SKIP();
  if (test_target().starts_with("tpu") && is_beyond_a_tpu(GetParam())) GTEST_SKIP();
  const auto f = [&](V all) { return with_gradients(GetParam(), all); };
  EXPECT_NO_THROW(compile(f, {test_target()}, arguments(GetParam(), false)));
}

TEST(Accelerators, TrainingStepCompilesForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  const lm::Settings settings;
  constexpr std::int64_t kCharacters = 65, kText = 1 << 20;
  const Executable step = compile(
      lm::training_steps(settings), {test_target(), {0}},
      lm::Training::init(
          settings, lm::parted(settings, lm::init_model(settings, kCharacters)).first, {}, kText),
      zeros({kText}, i32), array(1));
  // The weights are updated in place.
  EXPECT_GT(step.memory().reused, settings.hidden * settings.hidden * 3 * 4 * 4);

  const TemporaryFolder folder;
  step.save(folder.path() / "step.bin");
  EXPECT_EQ(load_executable(folder.path() / "step.bin").parameters(), step.parameters());
}

TEST(Accelerators, CollectivesCompileForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  EXPECT_NO_THROW(compile(exchanges, {eight_of_target()}, zeros({64, 64}), 8));
}

/// The bytes of arguments that each of eight chips holds.
std::int64_t compile_steps(const lm::Settings& settings, lm::Parallel parallel,
                           std::int64_t tokens) {
  constexpr std::int64_t kText = 1 << 12;
  const auto [weights, frozen] = lm::parted(settings, lm::init_model(settings, tokens));
  const auto training = lm::Training::init(settings, weights, frozen, kText);
  return compile(lm::training_steps(settings, {8, parallel}, frozen), {eight_of_target(), {0}},
                 training, zeros({kText}, i32), array(1))
      .memory()
      .arguments;
}

TEST(Accelerators, RecurrentModelsCompileOverEightChipsForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  constexpr std::int64_t kBytes = std::int64_t{3'323'972} * 3 * 4;
  const lm::Settings settings = lm::settings_of(lm::Preset::xla_jl);
  EXPECT_GT(compile_steps(settings, lm::Parallel::data, 68), kBytes);
  EXPECT_LT(compile_steps(settings, lm::Parallel::sharded, 68), kBytes / 6);
  EXPECT_NO_THROW(compile_steps(lm::defaults_for(lm::Kind::gru), lm::Parallel::tensor, 65));
}

TEST(Accelerators, Gpt2CompilesOverEightChipsForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  const lm::Settings gpt2{
      .model = lm::Kind::gpt,
      .layers = 12,
      .hidden = 768,
      .heads = 12,
      .batch = 8,
      .context = 1024,
      .precision = lm::Precision::bf16,
      .base = lm::base_of(R"({"n_layer": 12, "n_embd": 768, "n_head": 12, "n_positions": 1024,
                              "vocab_size": 50257})",
                          "")};
  EXPECT_LT(compile_steps(gpt2, lm::Parallel::sharded, 50257),
            std::int64_t{124'439'808} * 3 * 4 / 7);
  EXPECT_NO_THROW(compile_steps(lm::defaults_for(lm::Kind::gpt), lm::Parallel::tensor, 65));

  const auto model = std::get<lm::Transformer>(lm::init_model(gpt2, 0));
  const auto decode = [](const lm::Transformer& own, const lm::Transformer::Cache& cache,
                         const Array& token) { return own.read(cache, token); };
  EXPECT_NO_THROW(
      compile(decode, {test_target(), {1}}, model, model.empty_cache(1, 1024), zeros({1, 1}, i32)));
}

TEST(Accelerators, LlamaCompilesForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  const auto model = lm::Transformer::zeros(R"({"model_type": "llama", "vocab_size": 128256,
      "hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 2, "num_attention_heads": 32,
      "num_key_value_heads": 8, "max_position_embeddings": 8192, "tie_word_embeddings": true})",
                                            bf16);
  const auto read = [](const lm::Transformer& own, const lm::Transformer::Cache& cache,
                       const Array& tokens,
                       const Array& counts) { return own.read(cache, tokens, counts); };
  for (const auto& [rows, steps] : {std::pair(8, 1), {1, 256}}) {
    lm::Transformer::Cache cache = model.empty_cache(512, 128);
    cache.lengths = zeros({rows}, i32);
    cache.pages = zeros({rows, 64}, i32);
    const MemoryUse memory = compile(read, {test_target(), {1}}, model, cache,
                                     zeros({rows, steps}, i32), zeros({rows}, i32))
                                 .memory();
    // The pool is updated in place.
    EXPECT_GE(memory.reused, cache.keys[0].size() * 4 * 2);
  }
  const auto loss = [](const nn::Adapters& adapters, const lm::Transformer& frozen,
                       const Array& tokens) {
    return mean(nn::cross_entropy(nn::with_adapters(frozen, adapters)(tokens), tokens));
  };
  EXPECT_NO_THROW(compile(grad(loss), {test_target()}, nn::init_adapters(random::key(0), model),
                          model, zeros({4, 128}, i32)));
}

TEST(Accelerators, Vgg19CompilesOverEightChipsForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  const auto step = [](const Vgg19& model, const Array& images, const Array& labels) {
    return grad(vgg19_loss)(model, shard(images, Mesh{{"data", 8}}, {"data"}), labels);
  };
  EXPECT_NO_THROW(compile(step, {eight_of_target()}, Vgg19::init(random::key(0)),
                          zeros({64, 224, 224, 3}), zeros({64}, i32)));
}

TEST(Accelerators, JaxsExportCompilesForTheTarget) {
  if (test_target().empty()) GTEST_SKIP();
  const Executable model =
      load_executable(SYSTOLE_GOLDENS "/jax-export/model.mlirbc", {test_target()});
  EXPECT_EQ(model.results(), (std::vector<ArrayType>{{f32, {}}, {i32, {3, 2}}, {f32, {4, 4}}}));
}

}  // namespace
}  // namespace systole::testing
