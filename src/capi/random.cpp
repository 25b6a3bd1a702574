#include "systole/random.hpp"

#include "capi/handles.hpp"
#include "systole/manipulation.hpp"

using namespace systole::detail::capi;
namespace sy = systole;

systole_status systole_random_key(systole_array** out, uint64_t seed) {
  return make(__func__, out, [&] { return sy::random::key(seed); });
}

systole_status systole_random_split(systole_array** keys, size_t count, const systole_array* key) {
  return make_many(__func__, keys, count, [&] {
    return sy::unstack(sy::random::split(get(key, "key"), static_cast<int64_t>(count)));
  });
}

systole_status systole_random_fold_in(systole_array** out, const systole_array* key,
                                      const systole_array* data) {
  return make(__func__, out,
              [&] { return sy::random::fold_in(get(key, "key"), get(data, "data")); });
}

systole_status systole_random_normal(systole_array** out, const systole_array* key,
                                     systole_dtype dtype, const int64_t* shape, size_t rank) {
  return make(__func__, out, [&] {
    return sy::random::normal(get(key, "key"), list_of(shape, rank, "shape"), dtype_from_c(dtype));
  });
}

systole_status systole_random_uniform(systole_array** out, const systole_array* key,
                                      systole_dtype dtype, const int64_t* shape, size_t rank,
                                      double low, double high) {
  return make(__func__, out, [&] {
    return sy::random::uniform(get(key, "key"), list_of(shape, rank, "shape"), dtype_from_c(dtype),
                               low, high);
  });
}

systole_status systole_random_randint(systole_array** out, const systole_array* key,
                                      systole_dtype dtype, const int64_t* shape, size_t rank,
                                      int64_t low, int64_t high) {
  return make(__func__, out, [&] {
    return sy::random::randint(get(key, "key"), list_of(shape, rank, "shape"), low, high,
                               dtype_from_c(dtype));
  });
}

systole_status systole_random_bernoulli(systole_array** out, const systole_array* key,
                                        const int64_t* shape, size_t rank, double probability) {
  return make(__func__, out, [&] {
    return sy::random::bernoulli(get(key, "key"), probability, list_of(shape, rank, "shape"));
  });
}

systole_status systole_random_categorical(systole_array** out, const systole_array* key,
                                          const systole_array* logits, int32_t axis) {
  return make(__func__, out, [&] {
    return sy::random::categorical(get(key, "key"), get(logits, "logits"), axis);
  });
}

systole_status systole_random_permutation(systole_array** out, const systole_array* key,
                                          int64_t count) {
  return make(__func__, out, [&] { return sy::random::permutation(get(key, "key"), count); });
}
