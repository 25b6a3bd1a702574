// Arrays on their way from and to the host.
#include <algorithm>

#include "capi/handles.hpp"
#include "ir/type.hpp"
#include "systole/io.hpp"
#include "systole/print.hpp"
#include "systole/span.hpp"

using namespace systole::detail::capi;
namespace ir = systole::detail::ir;

namespace {

ir::Type type_of(const systole::Array& x) { return {x.dtype(), x.shape()}; }

void require_elements(const ir::Type& type, const void* elements, size_t bytes) {
  if (bytes != type.bytes())
    refuse("{} takes {} bytes, but `bytes` is {}", type, type.bytes(), bytes);
  if (bytes > 0) required(elements, "elements");
}

}  // namespace

systole_status systole_dtype_name(const char** name, systole_dtype dtype) {
  // The names are string literals, so they end in a zero.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return answer(__func__, name, [&] { return to_string(dtype_from_c(dtype)).data(); });
}

systole_status systole_dtype_size(size_t* bytes, systole_dtype dtype) {
  return answer(__func__, bytes, [&] { return itemsize(dtype_from_c(dtype)); });
}

systole_status systole_array_from_host(systole_array** out, systole_dtype dtype,
                                       const int64_t* shape, size_t rank, const void* elements,
                                       size_t bytes) {
  return make(__func__, out, [&] {
    const ir::Type type{dtype_from_c(dtype), list_of(shape, rank, "shape")};
    ir::check_shape("array", type.shape);
    require_elements(type, elements, bytes);
    if (type.dtype != systole::boolean)
      return systole::detail::from_host(type.dtype, type.shape, elements, type.size());
    // In C any byte but 0 is true, and XLA knows only 1.
    const auto* const first = static_cast<const uint8_t*>(elements);
    return systole::array(std::vector<bool>(first, first + bytes), type.shape);
  });
}

systole_status systole_array_to_host(void* elements, size_t bytes, const systole_array* x) {
  return guarded(__func__, [&] {
    const systole::Array& array = get(x, "x");
    require_elements(type_of(array), elements, bytes);
    systole::detail::copy_to(array, array.dtype(), elements, array.size());
  });
}

systole_status systole_array_item(double* value, const systole_array* x) {
  return answer(__func__, value, [&] {
    const systole::Array& array = get(x, "x");
    if (array.size() != 1 || isdtype(array.dtype(), "complex floating"))
      refuse("needs one real element, got {}; use systole_array_to_host", type_of(array));
    return array.item<double>();
  });
}

systole_status systole_array_to_string(char** text, const systole_array* x) {
  return answer(__func__, text, [&] {
    const std::string printed = systole::to_string(get(x, "x"));
    char* const copy = new char[printed.size() + 1]{};
    std::ranges::copy(printed, copy);
    return copy;
  });
}

void systole_string_free(char* text) { delete[] text; }

systole_status systole_array_dtype(systole_dtype* dtype, const systole_array* x) {
  return answer(__func__, dtype, [&] { return dtype_to_c(get(x, "x").dtype()); });
}

systole_status systole_array_shape(const int64_t** shape, size_t* rank, const systole_array* x) {
  clear(shape, rank);
  return guarded(__func__, [&] {
    required(shape, "shape");
    required(rank, "rank");
    const systole::Shape& extents = get(x, "x").shape();
    *shape = extents.data();
    *rank = extents.size();
  });
}

systole_status systole_array_bytes(size_t* bytes, const systole_array* x) {
  return answer(__func__, bytes, [&] { return type_of(get(x, "x")).bytes(); });
}

systole_status systole_array_load_npy(systole_array** out, const char* path) {
  return make(__func__, out, [&] { return systole::io::load_npy(required(path, "path")); });
}

systole_status systole_array_save_npy(const char* path, const systole_array* x) {
  return guarded(__func__, [&] { systole::io::save_npy(required(path, "path"), get(x, "x")); });
}
