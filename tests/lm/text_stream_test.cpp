#include "lm/text_stream.hpp"

#include <gtest/gtest.h>

namespace lm {
namespace {

TEST(TextStream, HoldsBackPartOfACharacter) {
  TextStream stream;
  EXPECT_EQ(stream.add("a\xf0\x9f"), "a");
  EXPECT_EQ(stream.add("\x90"), "");
  EXPECT_EQ(stream.add("\x88\xc5"), "🐈");
  EXPECT_EQ(stream.add("b\xe7\x8c"), "\ufffdb");
  EXPECT_EQ(stream.add("", /*is_last=*/true), "\ufffd");
}

TEST(TextStream, EndsBeforeTheFirstStopStringWhereverTheTokensCutIt) {
  const std::string text = "aab řaaaž!end";
  for (std::size_t size = 1; size <= text.size(); ++size) {
    TextStream stream({"end", "aaž"});
    std::string shown;
    for (std::size_t i = 0; i < text.size(); i += size) shown += stream.add(text.substr(i, size));
    EXPECT_EQ(shown, "aab řa") << size;
    EXPECT_TRUE(stream.has_stopped());
  }
}

TEST(TextStream, ShowsWhatOnlyBeganLikeAStopString) {
  TextStream stream({"end"});
  EXPECT_EQ(stream.add("the en"), "the ");
  EXPECT_EQ(stream.add("tire"), "entir");
  EXPECT_EQ(stream.add("n", /*is_last=*/true), "en");
  EXPECT_FALSE(stream.has_stopped());
}

}  // namespace
}  // namespace lm
