#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

enum class Phase : std::uint8_t { warm_up, decay };

struct Progress {
  Array weight;
  int epoch = 0;
  SYSTOLE_FIELDS(weight, epoch)
};

/// For safetensors and for npz.
class StaticValuesInFiles : public ::testing::TestWithParam<std::string> {
 protected:
  template <class Tree>
  io::ArrayFile saved(const Tree& tree) const {
    const std::filesystem::path path = folder_.path() / "tree";
    if (GetParam() == "npz") {
      io::save_npz(path, tree);
      return io::NpzFile(path);
    }
    io::save_safetensors(path, tree);
    return io::SafetensorsFile(path);
  }

  TemporaryFolder folder_;
};

INSTANTIATE_TEST_SUITE_P(Formats, StaticValuesInFiles, ::testing::Values("safetensors", "npz"),
                         [](const auto& each) { return each.param; });

TEST_P(StaticValuesInFiles, ANumberIsKeptAndIsNoArray) {
  const io::ArrayFile file = saved(Progress{array(1), 7});
  EXPECT_EQ(file.load(Progress{}).epoch, 7);
  EXPECT_EQ(file.load(0, "epoch"), 7);
  const TemporaryFolder other;
  io::save_safetensors(other.path() / "x", array(1.F), {{"epoch", "7"}});
  EXPECT_ERROR("no static value \"epoch\"",
               io::SafetensorsFile(other.path() / "x").load(0, "epoch"));
  EXPECT_ERROR("has no static value \"era\"", file.load(0, "era"));
  EXPECT_EQ(file.names(), std::vector<std::string>{"weight"});
}

TEST_P(StaticValuesInFiles, EveryKindReadsBackExactly) {
  std::tuple values(true, 'x', INT64_MIN, UINT64_MAX, 0.1f, 1.0 / 3, 5e-324, -kInfinity,
                    std::complex(1.5, -2.0), Phase::decay, std::string("č\"\n"), Shape{2, 1},
                    std::vector{true, false}, std::optional(0.5), std::array{3, 4},
                    std::map<std::string, int>{{"a", 5}});
  decltype(values) like;
  std::get<15>(like)["a"] = 0;
  EXPECT_EQ(saved(values).load(like), values);
  EXPECT_TRUE(std::isnan(saved(kNaN).load(0.0)));
  EXPECT_EQ(saved(std::optional<int>()).load(std::optional(1)), std::nullopt);
}

TEST_P(StaticValuesInFiles, AttentionKeepsItsHeads) {
  const auto four = nn::MultiHeadAttention::init(random::key(0), 8, 4);
  auto two = nn::MultiHeadAttention::init(random::key(1), 8, 2);
  EXPECT_EQ(saved(four).load(two).heads, 4);
  EXPECT_EQ(saved(std::vector{two, four}).load(two, "1").heads, 4);

  two.rotary = nn::Rotary();
  EXPECT_ERROR("has no static value \"rotary.base\"", saved(four).load(two));
  EXPECT_ERROR("has a static value \"rotary.base\" for which the tree has no field",
               saved(two).load(four));
}

TEST_P(StaticValuesInFiles, OneThatTheFieldCannotTakeIsRefused) {
  EXPECT_ERROR("has \"0\" as \"0.5\", which the tree's field cannot take",
               saved(std::tuple(0.5)).load(std::tuple(1)));
  EXPECT_ERROR("as \"300\"", saved(300).load(std::uint8_t{}));
  EXPECT_ERROR("as \"relu\"", saved(std::string("relu")).load(std::string_view("gelu")));
  using Either = std::variant<int, double>;
  EXPECT_ERROR("has \"index()\" as \"1\"", saved(Either(2.0)).load(Either(2)));
  EXPECT_EQ(saved(Either(2.5)).load(Either(0.0)), Either(2.5));
  EXPECT_ERROR("valid UTF-8", saved(std::string("\xff")));
}

TEST_P(StaticValuesInFiles, EitherSideMayHaveJustArrays) {
  const nn::Embedding weights{array(1)};
  EXPECT_TRUE(agree(saved(Progress{array(1), 7}).load(nn::Embedding{}), weights));
  EXPECT_EQ(saved(weights).load(Progress{.epoch = 3}).epoch, 3);
  EXPECT_EQ(saved(std::pair(weights, 7)).load(Progress{.epoch = 3}, "0").epoch, 3);
}

/// The first files have no checksums, no static values, and the dtype "C128". Both had epoch 7.
TEST(StoredTrees, OfEachVersionStillOpen) {
  struct Spectral {
    Array weight, spectrum;
    int epoch = 3;
    SYSTOLE_FIELDS(weight, spectrum, epoch)
  };
  for (const int version : {1, 2}) {
    const std::string stem = SYSTOLE_GOLDENS "/tree-" + std::to_string(version);
    const io::SafetensorsFile file(stem + ".safetensors");
    EXPECT_EQ(file.has_checksums(), version > 1);
    EXPECT_EQ(file.metadata(), (io::Metadata{{"note", "text"}}));
    for (const Spectral& tree : {file.load(Spectral{}), io::load_npz(stem + ".npz", Spectral{})}) {
      EXPECT_TRUE(is(tree.weight, "f32[2]", {1.5, 2.5}));
      EXPECT_EQ(tree.spectrum.to_vector<std::complex<double>>(),
                (std::vector<std::complex<double>>{{1, 2}, {3, -4}}));
      EXPECT_EQ(tree.epoch, version > 1 ? 7 : 3);
    }
  }
}

}  // namespace
}  // namespace systole::testing
