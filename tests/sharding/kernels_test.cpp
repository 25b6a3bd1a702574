#include "sharding/eight_devices.hpp"
#include "support/files.hpp"

namespace systole::testing::on_blocks {
namespace {

using X = const Array&;
using Names = std::vector<std::string>;

class ShardedKernels : public EightDevices {
 protected:
  void SetUp() override {
    EightDevices::SetUp();
    if (!plugin_info().tuned_kernels) GTEST_SKIP() << "this platform has no kernels";
  }

  /// That it calls these kernels, and gives what the definitions give on one device.
  template <class F, class... Args>
  static void expect_kernels(const Names& names, const F& f, const Args&... arguments) {
    const auto tuned = jit(f);
    const std::string module = tuned.stablehlo(arguments...);
    for (const std::string& name : names)
      EXPECT_NE(module.find("systole_" + name + '"'), std::string::npos) << name;
    EXPECT_TRUE(agree(tuned(arguments...), jit(f, {.tuned_kernels = false})(unshard(arguments)...),
                      5 * kRounding));
  }

  Array rows(X x) const { return shard(x, grid_, {"data"}); }
};

Array centred(const Shape& shape, int seed) { return noise(shape, seed, f32) - 0.55; }

TEST_F(ShardedKernels, AProductIsCutAlongAnyOfItsAxes) {
  const auto product = [](X x, X y) { return matmul(x, y); };
  const Array x = centred({128, 96}, 1), y = centred({96, 64}, 2);
  for (const auto& [left, right] :
       std::vector<std::pair<PartitionSpec, PartitionSpec>>{{{"data"}, {}},
                                                            {{"data"}, {{}, "model"}},
                                                            {{"data", "model"}, {"model"}},
                                                            {{{}, {"model", "data"}}, {}}})
    expect_kernels({"matmul"}, product, shard(x, grid_, left), shard(y, grid_, right));
}

struct Block {
  nn::Embedding embedding = nn::Embedding::init(random::key(0), 40, 32);
  nn::LayerNorm norm = nn::LayerNorm::init(32);
  nn::Linear up = nn::Linear::init(random::key(1), 32, 64);
  nn::Linear down = nn::Linear::init(random::key(2), 64, 40);
  SYSTOLE_FIELDS(embedding, norm, up, down)

  Array loss(X tokens) const {
    const Array x = reshape(norm(embedding(tokens)), {8, 32, 2, 16});
    const Array mixed = reshape(nn::attention(x, x, x, {.causal = true}), {8, 32, 32});
    return mean(nn::cross_entropy(down(nn::gelu(up(mixed))), flip(tokens, 1)));
  }
};

TEST_F(ShardedKernels, LayersKeepThemInEachWayToTrain) {
  const auto slopes = grad([](const Block& model, X tokens) { return model.loss(tokens); });
  const Array tokens = rows(random::randint(random::key(3), {8, 32}, 0, 40));
  const Names names{"embedding_gradient", "normalise_gradient", "attention_gradient",
                    "linear_gradient",    "gelu_gradient",      "cross_entropy_gradient"};
  expect_kernels(names, slopes, shard(Block(), grid_), tokens);
  expect_kernels({"attention_gradient", "gelu_gradient", "cross_entropy_gradient"}, slopes,
                 shard(Block(), grid_, Partition::by_size(grid_, "data")), tokens);
  const auto by_tensor = Partition::by_path(
      {{"up.weight", {{}, "model"}}, {"up.bias", {"model"}}, {"down.weight", {"model"}}});
  expect_kernels(names, slopes, shard(Block(), grid_, by_tensor), tokens);
}

TEST_F(ShardedKernels, AConvolutionalNetworkIsCutByItsBatch) {
  const auto norm = nn::BatchNorm::init(16);
  const auto slopes = grad([&](X kernel, X images) {
    const Array y = norm(norm.initial_state(), conv(images, kernel, {.padding = 1})).second;
    return mean(square(avg_pool(max_pool(nn::sigmoid(y), {2, 2}), {2, 2}) - 0.3));
  });
  expect_kernels({"winograd", "pool", "pool_gradient"}, slopes, centred({3, 3, 16, 16}, 1),
                 rows(centred({8, 16, 16, 16}, 2)));
}

TEST_F(ShardedKernels, ShardedWeightsTakeNoMoreMemoryWithThem) {
  using Layers = std::vector<nn::Linear>;
  const auto slopes = grad([](const Layers& layers, Array x) {
    for (const nn::Linear& layer : layers) x = tanh(layer(x));
    return sum(x);
  });
  Layers layers;
  for (int i = 0; i < 4; ++i)
    layers.push_back(
        nn::Linear::init(random::key(i), i % 2 == 0 ? 64 : 256, i % 2 == 0 ? 256 : 64));
  layers = shard(layers, line_, Partition::by_size(line_, "data"));
  const Array x = shard(centred({128, 64}, 1), line_, {"data"});
  const Layers tuned = jit(slopes)(layers, x),
               plain = jit(slopes, {.tuned_kernels = false})(layers, x);
  for (std::size_t i = 0; i < layers.size(); ++i)
    EXPECT_EQ(sharding_of(tuned[i].weight), sharding_of(plain[i].weight));
  const auto product = [](X a, X b) { return matmul(a, b); };
  const Array weight = shard(zeros({1024, 1024}), line_, {{}, "data"});
  EXPECT_LT(
      compile(product, {}, shard(zeros({128, 1024}), line_, {"data"}), weight).memory().temporary,
      weight.size());
}

TEST_F(ShardedKernels, ASolveIsCutByItsRightSides) {
  const Array b = shard(noise({32, 64}, 1), grid_, {{}, "data"});
  const Array x = jit([](X a, X y) { return linalg::solve_triangular(a, y); })(2 * eye(32, f64), b);
  EXPECT_EQ(sharding_of(x), sharding_of(b));
  EXPECT_TRUE(agree(x, b / 2));
}

TEST_F(ShardedKernels, AWeightsGradientCountsEachPixelOnceIfTheImageIsCut) {
  const auto slopes = grad([](X w, X x) { return sum(conv(x, w, {.padding = 1})); });
  const Array image = shard(ones({1, 8, 8, 1}), grid_, {{}, "data"});
  // Each tap meets so many pixels.
  const std::vector<double> counts{49, 56, 49, 56, 64, 56, 49, 56, 49};
  for (const bool is_tuned : {true, false}) {
    EXPECT_TRUE(is(jit(slopes, {.tuned_kernels = is_tuned})(ones({3, 3, 1, 1}), image),
                   "f32[3,3,1,1]", counts));
  }
}

TEST_F(ShardedKernels, AnLstmIsCutByItsBatch) {
  const auto slopes = grad([](const nn::LSTM& layer, X xs) {
    return sum(square(layer(layer.zero_state(8), xs).second));
  });
  expect_kernels({"lstm_gradient"}, slopes, shard(nn::LSTM::init(random::key(0), 5, 16), grid_),
                 shard(centred({6, 8, 5}, 1), grid_, {{}, "data"}));
}

TEST_F(ShardedKernels, LoopsSortsAndFunctionsKeepThem) {
  const auto f = [](X x, X w) {
    const auto step = [&](X, X h) { return sin(h + matmul(x, w)); };
    const Array h = fori_loop(0, 3, step, zeros_like(x));
    return std::vector{sort(h, 0), sort(h, 1), cumulative_sum(h, 1)};
  };
  expect_kernels({"matmul", "elementary", "sort", "cumulative"}, f, rows(centred({64, 64}, 1)),
                 centred({64, 64}, 2));
}

TEST_F(ShardedKernels, FactorisationsAreCutByTheirBatchOrRepeated) {
  const auto f = [](X x) {
    const Array a = matmul(x, matrix_transpose(x)) + eye(12, f64);
    const auto solved = [](X b) { return sum(linalg::cho_solve(linalg::cholesky(b), b * b)); };
    return std::vector{linalg::eigvalsh(a), grad(solved)(a)};
  };
  for (const Shape& shape : {Shape{8, 12, 12}, {12, 12}})
    expect_kernels({"eigh", "cholesky", "triangular_solve"}, f, rows(noise(shape, 1)));
  const Array triangles = rows(triu(noise({8, 3, 3}, 1)));
  EXPECT_TRUE(
      agree(sort(real(linalg::eigvals(triangles))), sort(linalg::diagonal(triangles)), 1e-14));
}

TEST_F(ShardedKernels, ASoftmaxIsCutByItsRowsAndAnUpdateIsLeftToXla) {
  const Array x = centred({64, 96}, 1);
  const auto slopes = grad([](X y) { return sum(square(nn::softmax(y))); });
  expect_kernels({"softmax", "softmax_gradient"}, slopes, rows(x));
  expect_kernels({}, slopes, shard(x, grid_, {{}, "model"}));
  const auto changed = [](X y, X ids) { return y.at(ids).multiply(y[slice(0, 32)]); };
  expect_kernels({}, changed, rows(x), arange(32) * 5 % 64);
}

TEST_F(ShardedKernels, UpdatesHaveGradientsUnderNestedBatches) {
  const auto changed = [](X values) {
    return square(ones({300}).at(arange(400) % 300).set(values));
  };
  expect_kernels({"update_gradient"}, grad([&](X all) { return sum(vmap(vmap(changed))(all)); }),
                 rows(centred({8, 2, 400}, 1)));
}

TEST_F(ShardedKernels, ResultsKeepTheShardingOfAnInnerAxis) {
  const Array x = shard(centred({40, 8, 32}, 1), grid_, {{}, "model"});
  const auto all = [](X y) {
    return std::vector{nn::softmax(y), y.at(arange(80) % 40).add(1), prod(y, -1, true)};
  };
  for (const Array& y : jit(all)(x)) EXPECT_EQ(sharding_of(y), sharding_of(x));
}

TEST_F(ShardedKernels, ShardMapAndAnExecutableKeepThem) {
  const auto layer = nn::Linear::init(random::key(0), 32, 48);
  const Array x = rows(centred({512, 32}, 1));
  const auto mapped =
      jit(shard_map([&](X own) { return layer(own); }, grid_, {{"data"}}, {{"data"}}));
  EXPECT_NE(mapped.stablehlo(x).find("systole_linear"), std::string::npos);
  const Array expected = matmul(unshard(x), layer.weight) + layer.bias.value_or(Array());
  EXPECT_TRUE(agree(mapped(x), expected, kRounding));

  const TemporaryFolder folder;
  compile([&](X all) { return layer(all); }, {}, x).save(folder.path() / "f.bin");
  EXPECT_NE(read_file(folder.path() / "f.bin").find("systole_linear"), std::string::npos);
  EXPECT_TRUE(agree(load_executable(folder.path() / "f.bin")(x)[0], expected, kRounding));
}

}  // namespace
}  // namespace systole::testing::on_blocks
