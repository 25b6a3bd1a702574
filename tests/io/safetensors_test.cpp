#include "support/arrays.hpp"
#include "support/files.hpp"

namespace systole::testing {
namespace {

class SavedTrees : public ::testing::Test {
 protected:
  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "tree.safetensors";
};

TEST_F(SavedTrees, EveryDTypeAndEmptyShapeReadsBack) {
  std::vector<Array> tree{zeros({0}), zeros({0, 3}), zeros({2, 0, 4}), array(0.1)};
  for (const DType dtype : {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64}) {
    tree.push_back(astype(reshape(arange(20), {4, 5}), dtype));
  }
  io::save_safetensors(path_, tree, {{"note", "hello"}});
  EXPECT_TRUE(agree(io::load_safetensors(path_, std::vector<Array>(tree.size())), tree));
  EXPECT_EQ(io::SafetensorsFile(path_).metadata().at("note"), "hello");
}

TEST_F(SavedTrees, ABareArrayReadsBack) {
  io::save_safetensors(path_, array({1, 2}));
  EXPECT_TRUE(is(io::load_safetensors(path_, Array()), "i32[2]", {1, 2}));
}

TEST_F(SavedTrees, AFileThatDoesNotFitTheTreeIsRefused) {
  io::save_safetensors(path_, nn::Linear{zeros({2, 3}), zeros({3})});
  EXPECT_ERROR("has \"weight\" as f32[2,3], but the tree has it as f32[4,3]",
               io::load_safetensors(path_, nn::Linear{zeros({4, 3}), Array()}));
  EXPECT_ERROR("has a tensor \"bias\" for which the tree has no field",
               io::load_safetensors(path_, nn::Embedding{}));
  EXPECT_ERROR("has no tensor \"input_weight\"", io::load_safetensors(path_, nn::LSTM{}));
}

TEST_F(SavedTrees, EveryFlippedBitIsReportedAsDamage) {
  io::save_safetensors(path_, nn::Linear{array({1.5f, 2.5f}, {1, 2}), array({true, false})},
                       {{"rate", "0.1"}});
  ASSERT_TRUE(io::SafetensorsFile(path_).has_checksums());
  const std::string whole = read_file(path_);
  for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    SCOPED_TRACE(bit);
    std::string bytes = whole;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
    remove(path_);
    EXPECT_ERROR("it is damaged", io::load_safetensors(folder_.write(path_, bytes)));
  }
}

TEST_F(SavedTrees, OnlyTheTensorThatIsLoadedIsChecked) {
  io::save_safetensors(path_, nn::Linear{array({1, 2}), array({3})}, {{"note", "hello"}});
  std::string bytes = read_file(path_);
  bytes.back() = 1;
  const io::SafetensorsFile file(folder_.write(path_, bytes));
  EXPECT_EQ(file.metadata(), (io::Metadata{{"note", "hello"}}));
  EXPECT_TRUE(is(file.load(Array(), "weight"), "i32[2]", {1, 2}));
  EXPECT_ERROR("tensor \"bias\" does not match its checksum", file.load(Array(), "bias"));
}

TEST_F(SavedTrees, ChecksumsThatAnotherToolCopiedAreIgnored) {
  const io::SafetensorsFile file(from_numpy("rewritten.safetensors"));
  EXPECT_FALSE(file.has_checksums());
  EXPECT_EQ(file.metadata(), (io::Metadata{{"note", "text"}}));
  EXPECT_TRUE(is(file.load(Array(), "x"), "i32[2]", {5, 6}));
}

TEST_F(SavedTrees, ATreeWithADonatedFieldIsNotSaved) {
  const nn::Embedding model{zeros({2, 3})};
  jit([](const nn::Embedding& same) { return same; }, {.donate = {0}})(model);
  EXPECT_ERROR("field `weight` (f32[2,3]) was donated", io::save_safetensors(path_, model));
  EXPECT_FALSE(exists(path_));
}

}  // namespace
}  // namespace systole::testing
