// The fuzzers' checks, on seeded damage to files that the real libraries wrote.
#include <gtest/gtest.h>

#include <random>

#include "fuzz/readers.hpp"
#include "support/files.hpp"

namespace systole::detail::io::fuzz {
namespace {

using namespace std::string_view_literals;

struct Sample {
  const char* name;
  bool (*accepts)(std::string_view);

  std::string bytes() const {
    return testing::read_file(std::string(SYSTOLE_GOLDENS "/numpy/") + name);
  }
};

constexpr std::array kSamples{Sample{"big_endian_fortran.npy", accepts_npy},
                              Sample{"version_3.npy", accepts_npy}, Sample{"long.npz", accepts_npz},
                              Sample{"stored.npz", accepts_npz},
                              Sample{"small.safetensors", accepts_safetensors}};
/// Unlike the others, a table that is cut short may still be a table.
constexpr std::array kTables{Sample{"savetxt.csv", accepts_csv}, Sample{"quoted.csv", accepts_csv}};

TEST(Mutation, EveryTruncationIsRefused) {
  for (const Sample& sample : kSamples) {
    const std::string bytes = sample.bytes();
    ASSERT_TRUE(sample.accepts(bytes)) << sample.name;
    for (std::size_t size = 0; size < bytes.size(); size += 1 + bytes.size() / 300)
      ASSERT_FALSE(sample.accepts(bytes.substr(0, size))) << sample.name << " cut to " << size;
  }
}

TEST(Mutation, DamageIsReadOrCleanlyRefused) {
  constexpr std::array kPatches{"\xff\xff\xff\xff"sv,
                                "\0\0\0\0"sv,
                                "999999999999"sv,
                                "-"sv,
                                "\n"sv,
                                "'"sv,
                                "\""sv,
                                "#"sv,
                                "("sv,
                                ","sv,
                                "\xf0"sv};
  std::mt19937 random(1);
  std::vector<Sample> samples(kSamples.begin(), kSamples.end());
  samples.insert(samples.end(), kTables.begin(), kTables.end());
  for (const Sample& sample : samples) {
    const std::string original = sample.bytes();
    ASSERT_TRUE(sample.accepts(original)) << sample.name;
    int refused = 0;
    for (int trial = 0; trial < 300; ++trial) {
      std::string bytes = original;
      const std::string_view patch = kPatches[random() % kPatches.size()];
      bytes.replace(random() % bytes.size(), trial % 4 == 0 ? 0 : patch.size(), patch);
      if (trial % 3 == 0) bytes[random() % bytes.size()] = static_cast<char>(random());
      ASSERT_NO_THROW(refused += sample.accepts(bytes) ? 0 : 1)
          << sample.name << ", trial " << trial;
    }
    EXPECT_GT(refused, 100) << sample.name;
  }
}

}  // namespace
}  // namespace systole::detail::io::fuzz
