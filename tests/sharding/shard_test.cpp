#include "sharding/eight_devices.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

using X = const Array&;
class Sharded : public EightDevices {};

TEST_F(Sharded, EachDeviceHoldsItsBlock) {
  const Array x = reshape(arange(32), {4, 8});
  for (const PartitionSpec& spec : std::vector<PartitionSpec>{
           {}, {"data"}, {{}, "model"}, {"model", "data"}, {{}, {"model", "data"}}}) {
    const Array placed = shard(x, grid_, spec);
    EXPECT_EQ(sharding_of(placed), (Sharding{grid_, spec}));
    EXPECT_TRUE(agree(placed, x));
    for (const auto& [device, start, block] : shards(placed))
      EXPECT_TRUE(agree(block, dynamic_slice(x, {start[0], start[1]}, block.shape())));
  }
  const Shard fifth = shards(shard(x, grid_, {"model", "data"})).at(5);
  EXPECT_EQ(fifth.start, (Shape{2, 4}));
  EXPECT_TRUE(is(fifth.block, "i32[2,2]", {20, 21, 28, 29}));
}

TEST_F(Sharded, ArraysMoveBetweenLayoutsAndMeshes) {
  const Array x = noise({8, 8}, 1);
  Array moved = shard(x, grid_, {"data", "model"});
  moved = shard(shard(moved, grid_, {"model"}), line_, {{}, "data"});
  EXPECT_EQ(shards(moved)[7].block.shape(), (Shape{8, 1}));
  moved = shard(moved, Mesh{{"pair", 2}}, {"pair"}) * 1;
  EXPECT_EQ(shards(moved).size(), 2);
  EXPECT_FALSE(sharding_of(unshard(moved)));
  EXPECT_TRUE(agree(unshard(moved), x));
  EXPECT_TRUE(agree(shard(x, Mesh{{"one", 1}}, {"one"}) + 0, x));
  EXPECT_TRUE(is(sum(shard(zeros({0, 8}), line_, {{}, "data"}), 1), "f32[0]", {}));
}

TEST_F(Sharded, WhatIsComputedStaysOnTheMesh) {
  const Array x = shard(reshape(arange(16, f32), {8, 2}), line_, {"data"});
  const Array y = matmul(x, array({{1.0F}, {-1.0F}})) + 3;
  EXPECT_EQ(spec_of(y), (PartitionSpec{"data"}));
  EXPECT_TRUE(is(sum(y), "f32[]", {16}));
  EXPECT_EQ(spec_of(zeros_like(x)), (PartitionSpec{"data"}));
}

TEST_F(Sharded, JitPlacesArgumentsIntermediatesAndResults) {
  const auto f = jit([&](X x) {
    const Array inner = shard(2 * shard(x, grid_, {"data"}), grid_, {{}, "model"});
    return std::pair(shard(inner + 1, grid_, {"model", "data"}), shard(sum(inner, 0), grid_));
  });
  const Array x = noise({4, 4}, 1);
  const auto [y, total] = f(x);
  EXPECT_EQ(spec_of(y), (PartitionSpec{"model", "data"}));
  EXPECT_EQ(spec_of(total), PartitionSpec());
  EXPECT_TRUE(agree(std::pair(y, total), std::pair(2 * x + 1, 2 * sum(x, 0)), 1e-15));
  EXPECT_TRUE(agree(f(shard(x, grid_, {"model"})).first, y));
}

TEST_F(Sharded, TransformsPassThroughAConstraint) {
  const auto f = [&](X x) { return sum(square(shard(x, line_, {"data"}))); };
  const Array x = noise({3, 8}, 1);
  EXPECT_TRUE(agree(jit(vmap(grad(f)))(x), 2 * x, 1e-15));
  EXPECT_EQ(spec_of(jit(grad(f))(x[0])), (PartitionSpec{"data"}));
}

struct Mlp {
  nn::Linear hidden, output;
  nn::BatchNorm norm;
  SYSTOLE_FIELDS(hidden, output, norm)
};

struct Trained {
  Mlp model;
  optim::Adam::State<Mlp> state;
  std::vector<double> losses;
};

Trained train(const std::function<Mlp(const Mlp&)>& place, X x) {
  const optim::Adam adam{.learning_rate = 0.02};
  const auto step = jit(
      [&](const Mlp& model, const optim::Adam::State<Mlp>& state, X rows) {
        const auto [loss, gradient] = value_and_grad([&](const Mlp& m) {
          const Array hidden = tanh(m.norm(m.norm.initial_state(), m.hidden(rows)).second);
          return mean(square(m.output(nn::Dropout{0.1}(hidden, random::key(1))) - sin(9 * rows)));
        })(model);
        return std::pair(adam.update(model, gradient, state), loss);
      },
      {.donate = {0, 1}});
  const Mlp start =
      place({nn::Linear{noise({8, 32}, 1) - 0.5, std::nullopt},
             nn::Linear{noise({32, 8}, 2) - 0.5, noise({8}, 3)}, nn::BatchNorm::init(32, f64)});
  Trained run{start, adam.init(start), {}};
  for (int i = 0; i < 20; ++i) {
    const auto [next, loss] = step(run.model, run.state, x);
    std::tie(run.model, run.state) = next;
    run.losses.push_back(loss.item<double>());
  }
  return run;
}

TEST_F(Sharded, TrainingFollowsTheLossesOfOneDevice) {
  const Array x = noise({16, 8}, 4);
  const Trained alone = train([](const Mlp& model) { return model; }, x);
  EXPECT_LT(alone.losses.back(), alone.losses[0] / 2);
  const auto on = [&](const Mesh& mesh, const Partition& weights) {
    Trained run = train([&](const Mlp& model) { return shard(model, mesh, weights); },
                        shard(x, mesh, {"data"}));
    EXPECT_TRUE(is(array(run.losses), "f64[20]", alone.losses, 1e-12));
    return run;
  };
  EXPECT_EQ(spec_of(on(line_, {}).model.hidden.weight), PartitionSpec());
  const auto columns =
      Partition::by_path({{"hidden.weight", {{}, "model"}}, {"out*.weight", {"model"}}});
  EXPECT_EQ(spec_of(on(grid_, columns).state.mean.output.weight), (PartitionSpec{"model"}));
  const Trained cut = on(line_, Partition::by_size(line_, "data"));
  for (X leaf : tree::leaves(std::tuple(cut.model, cut.state.mean, cut.state.mean_square))) {
    for (const Shard& part : shards(leaf)) EXPECT_EQ(part.block.size() * 8, leaf.size());
  }
}

TEST_F(Sharded, LayersWithKernelsRunAsTheirDefinitions) {
  const auto layer = nn::LSTM::init(random::key(0), 3, 4);
  const auto loss = [](const nn::LSTM& own, X xs) {
    return sum(own(own.zero_state(8), xs).second);
  };
  const Array xs = noise({5, 8, 3}, 1, f32), cut = shard(xs, line_, {{}, "data"});
  const nn::LSTM expected = jit(grad(loss))(layer, xs);
  EXPECT_TRUE(agree(jit(grad(loss))(layer, cut), expected, kRounding));
  EXPECT_TRUE(agree(grad(loss)(layer, cut), expected, kRounding));
}

TEST_F(Sharded, AFileDoesNotDependOnTheDevices) {
  const TemporaryFolder folder;
  const nn::Linear layer{noise({8, 4}, 1), noise({4}, 2)};
  io::save_safetensors(folder.path() / "one", layer);
  io::save_safetensors(folder.path() / "many",
                       shard(layer, grid_, Partition::by_size(grid_, "data")));
  EXPECT_EQ(read_file(folder.path() / "one"), read_file(folder.path() / "many"));
  const nn::Linear loaded =
      io::load_safetensors(folder.path() / "many", shard(layer, grid_, {"model"}));
  EXPECT_EQ(spec_of(loaded.weight), (PartitionSpec{"model"}));
  EXPECT_TRUE(agree(loaded, layer));
}

TEST_F(Sharded, AnExecutableKeepsItsMesh) {
  const TemporaryFolder folder;
  const Array x = noise({8, 2}, 1), weight = noise({2, 20}, 2);
  const auto f = [&](X rows) {
    return shard(matmul(shard(rows, line_, {"data"}), weight), line_, {"data"});
  };
  compile(f, {}, x).save(folder.path() / "f.bin");
  const Array y = load_executable(folder.path() / "f.bin")(x)[0];
  EXPECT_EQ(spec_of(y), (PartitionSpec{"data"}));
  EXPECT_TRUE(agree(y, matmul(x, weight), 1e-15));
}

TEST_F(Sharded, ChecksAndDonationsWorkAsOnOneDevice) {
  const Array x = shard(arange(8, f32), line_, {"data"});
  EXPECT_ERROR("log", debug::check_nans([](X v) { return log(v - 3); })(x));
  const Array y = jit([](X v) { return v + 1; }, {.donate = {0}})(x);
  EXPECT_TRUE(is(y, "f32[8]", {1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_ERROR("donated", sum(x));
}

TEST_F(Sharded, MistakesNameTheArray) {
  const nn::Linear layer{zeros({8, 6}), zeros({6})};
  EXPECT_ERROR(
      "field `bias` (f32[6]) has 6 along axis 0, which does not divide over the 8 devices along "
      "`data`",
      shard(layer, line_, {"data"}));
  EXPECT_ERROR("field `bias` (f32[6]) has fewer axes", shard(layer, grid_, {{}, "model"}));
  EXPECT_ERROR("has no axis `batch`", shard(layer, line_, {"batch"}));
  EXPECT_ERROR("`data` is named twice", shard(layer.weight, grid_, {"data", "data"}));
  EXPECT_ERROR("\"wieght\" matches no array",
               shard(layer, line_, Partition::by_path({{"wieght", {"data"}}})));
  EXPECT_ERROR("a program runs on one mesh",
               shard(layer.weight, line_) + shard(layer.weight, grid_));
  EXPECT_ERROR("the mesh needs 4096 devices", shard(layer, Mesh{{"data", 4096}}));
  EXPECT_ERROR("the sizes must be positive", Mesh{{"data", 0}});
}

}  // namespace
}  // namespace systole::testing
