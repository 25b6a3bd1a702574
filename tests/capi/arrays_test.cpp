#include <thread>

#include "capi/support.hpp"
#include "support/files.hpp"

namespace systole::testing::c {
namespace {

using CArrays = Scoped;

TEST_F(CArrays, EveryDTypeKeepsItsNumberItsNameAndItsBytes) {
  const std::vector<std::pair<std::string, size_t>> dtypes{
      {"bool", 1}, {"i8", 1},  {"i16", 2}, {"i32", 4}, {"i64", 8},
      {"u8", 1},   {"u16", 2}, {"u32", 4}, {"u64", 8}, {"f16", 2},
      {"bf16", 2}, {"f32", 4}, {"f64", 8}, {"c64", 8}, {"c128", 16}};
  systole_dtype dtype = 0;
  for (const auto& [name, size] : dtypes) {
    EXPECT_EQ(call(systole_dtype_size, ++dtype), size);
    std::vector<uint8_t> bytes(20 * size);
    for (size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = dtype == SYSTOLE_BOOL ? i % 3 == 0 : i % 61;
    systole_array* x = array(bytes, {4, 5}, dtype);
    EXPECT_EQ(type_name(x), name + "[4,5]");
    EXPECT_EQ(elements<uint8_t>(x), bytes) << name;
  }
}

TEST_F(CArrays, AnyByteButZeroIsTrue) {
  systole_array* x = array<uint8_t>({0, 1, 2, 255}, {4}, SYSTOLE_BOOL);
  EXPECT_TRUE(is(x, "bool[4]", {0, 1, 1, 1}));
}

TEST_F(CArrays, ScalarsAndEmptyArraysNeedNoPointers) {
  const float value = 2.5;
  EXPECT_EQ(
      call(systole_array_item, call(systole_array_from_host, SYSTOLE_F32, nullptr, 0, &value, 4)),
      2.5);
  const Extents shape{3, 0};
  systole_array* empty = call(systole_array_from_host, SYSTOLE_F32, shape.data(), 2, nullptr, 0);
  EXPECT_EQ(systole_array_to_host(nullptr, 0, call(systole_exp, empty)), SYSTOLE_OK);
}

TEST_F(CArrays, HostMemoryIsTheCallersAgainAtOnce) {
  std::vector<float> values(1000, 1);
  systole_array* x = vector(values);
  std::fill(values.begin(), values.end(), 2);
  EXPECT_EQ(elements<float>(x), std::vector<float>(1000, 1));
}

TEST_F(CArrays, WrongSizesAreRefusedBeforeMemoryIsTouched) {
  std::array<float, 4> room{};
  const auto upload = [&](systole_status status, const char* cause, const Extents& shape) {
    return fails(status, cause, systole_array_from_host, SYSTOLE_F32, shape.data(), shape.size(),
                 room.data(), sizeof room);
  };
  EXPECT_TRUE(upload(SYSTOLE_INVALID_CALL,
                     "systole_array_from_host: f32[2,3] takes 24 bytes, but `bytes` is 16",
                     {2, 3}));
  EXPECT_TRUE(upload(SYSTOLE_FAILED, "cannot be negative", {-2, -2}));
  EXPECT_TRUE(upload(SYSTOLE_FAILED, "at most 2^48", {INT64_MAX, INT64_MAX, 4}));
  EXPECT_TRUE(fails(systole_array_to_host(room.data(), sizeof room, vector({1, 2, 3, 4, 5})),
                    SYSTOLE_INVALID_CALL, "f32[5] takes 20 bytes"));
  EXPECT_TRUE(fails(systole_array_to_host(nullptr, 4, scalar(1)), SYSTOLE_INVALID_CALL,
                    "`elements` is NULL"));
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL, "needs one real element, got f32[2]", systole_array_item,
                    vector({1, 2})));
}

TEST_F(CArrays, PrintAsInNumPy) {
  char* text = call(systole_array_to_string, array({1, 2.5, 3, 4}, {2, 2}));
  EXPECT_STREQ(text, "[[1.  2.5]\n [3.  4. ]]");
  systole_string_free(text);
}

TEST_F(CArrays, GoThroughNpyFiles) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "x.npy";
  EXPECT_TRUE(fails(SYSTOLE_FAILED, "x.npy", systole_array_load_npy, path.c_str()));
  check(systole_array_save_npy(path.c_str(), integers({3, -4})));
  EXPECT_TRUE(read_file(path).starts_with("\x93NUMPY"));
  EXPECT_TRUE(is(call(systole_array_load_npy, path.c_str()), "i32[2]", {3, -4}));
}

TEST_F(CArrays, ARetainedHandleOutlivesItsScope) {
  check(systole_scope_begin());
  systole_array* kept = call(systole_array_retain, call(systole_square, vector({2, 3})));
  check(systole_scope_end());
  EXPECT_TRUE(is(kept, "f32[2]", {4, 9}));
  systole_array_free(kept);
}

TEST_F(CArrays, AScopedHandleMayBeFreedEarly) {
  systole_array* x = vector({2, 3});
  systole_array* y = call(systole_negative, x);
  systole_array_free(x);
  EXPECT_TRUE(fails(SYSTOLE_INVALID_CALL, "`x` has been freed", systole_abs, x));
  EXPECT_TRUE(is(y, "f32[2]", {-2, -3}));
}

TEST_F(CArrays, AScopeBelongsToItsThread) {
  systole_array* made = nullptr;
  check(systole_scope_begin());
  std::thread([&] {
    EXPECT_TRUE(fails(systole_scope_end(), SYSTOLE_INVALID_CALL, "no scope is open"));
    made = vector({7});
  }).join();
  check(systole_scope_end());
  EXPECT_TRUE(is(made, "f32[1]", {7}));
  systole_array_free(made);
}

TEST(CDevices, AreListed) {
  const size_t count = call(systole_device_count);
  ASSERT_GT(count, 0);
  EXPECT_STRNE(call(systole_device_platform, 0), "");
  EXPECT_STRNE(call(systole_device_kind, 0), "");
  EXPECT_GE(call(systole_device_id, 0), 0);
  EXPECT_TRUE(
      fails(SYSTOLE_INVALID_CALL, "below the number of devices", systole_device_kind, count));
}

TEST(CVersion, IsThatOfThePackages) {
  EXPECT_EQ(systole_api_version(), SYSTOLE_API_VERSION);
  const std::string package = read_file(SYSTOLE_GOLDENS "/../../bindings/node/package.json");
  EXPECT_NE(package.find(std::string("\"version\": \"") + systole_version() + '"'),
            std::string::npos);
}

}  // namespace
}  // namespace systole::testing::c
