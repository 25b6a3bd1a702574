#include "support/arrays.hpp"

namespace systole::testing {
namespace {

struct Inner {
  Array value;
  int setting = 3;
  SYSTOLE_FIELDS(value, setting)
};

struct Outer {
  std::vector<Inner> list;
  std::map<std::string, Array> named;
  std::optional<Array> absent, present;
  std::tuple<std::string, std::array<Array, 1>> mixed;
  SYSTOLE_FIELDS(list, named, absent, present, mixed)
};

static_assert(std::is_aggregate_v<Outer>);
static_assert(detail::has_unlisted_field<Inner>(std::make_index_sequence<1 + 1>{}));
static_assert(detail::has_unlisted_field<Outer>(std::make_index_sequence<4 + 1>{}));

Outer example() {
  return {{{array(1)}, {array(2), 7}}, {{"key", array(3)}}, {}, array(4), {"text", {array(5)}}};
}

TEST(Tree, PathsNameTheLeaves) {
  EXPECT_EQ(tree::paths(example()),
            (std::vector<std::string>{"list.0.value", "list.1.value", "named.key", "present",
                                      "mixed.1.0"}));
}

TEST(Tree, MapKeepsTheStaticValues) {
  const Outer sums =
      tree::map([](const Array& a, const Array& b) { return a + b; }, example(), example());
  EXPECT_TRUE(is(stack(tree::leaves(sums)), "i32[5]", {2, 4, 6, 8, 10}));
  EXPECT_EQ(sums.list[1].setting, 7);
  EXPECT_EQ(std::get<0>(sums.mixed), "text");
}

TEST(Tree, MapNamesAFieldThatOneTreeLacks) {
  Outer shorter = example();
  shorter.list.pop_back();
  EXPECT_ERROR("at `list.1.value` one has an array and another nothing",
               tree::map(add, example(), shorter));
}

}  // namespace
}  // namespace systole::testing
