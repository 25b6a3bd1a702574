#include "io/safetensors_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "io/safetensors_checksums.hpp"

namespace systole::detail::io {
namespace {

using Json = nlohmann::json;
using Span = std::pair<std::uint64_t, std::uint64_t>;

constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;
constexpr std::size_t kMaxListSize = 64;
constexpr std::string_view kMetadataKey = "__metadata__";
constexpr std::string_view kValuesKey = "systole.fixed", kComplexKey = "systole.c128";

/// In the order of DType. "C128" is only read: it is no part of the format, but earlier releases
/// wrote it.
constexpr std::array<std::string_view, 15> kDTypeNames{"BOOL", "I8",  "I16", "I32", "I64",
                                                       "U8",   "U16", "U32", "U64", "F16",
                                                       "BF16", "F32", "F64", "C64", "C128"};

/// Built as text, because a JSON object would not keep the entries in order.
std::string format_header(const std::vector<Entry>& entries, const std::vector<std::size_t>& order,
                          Metadata metadata, const StoredValues& values) try {
  std::set<std::string> names;
  std::vector<std::string> members(entries.size()), complex_names;
  std::uint64_t offset = 0;
  for (const std::size_t index : order) {
    auto [name, type] = entries[index];
    if (name == kMetadataKey) fail("the name {} is reserved", shown(name));
    if (!names.insert(name).second) fail("two tensors are named {}", shown(name));
    ir::check_shape("tensor " + shown(name), type.shape);
    if (type.dtype == c128) {
      complex_names.push_back(name);
      type.dtype = f64;
      type.shape.push_back(2);
    }
    if (type.rank() > kMaxListSize) fail("tensor {} has over {} axes", shown(name), kMaxListSize);
    members[index] =
        fmt::format(R"({}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", Json(name).dump(),
                    kDTypeNames[static_cast<std::size_t>(type.dtype)], ir::to_string(type.shape),
                    offset, offset + type.bytes());
    offset += type.bytes();
  }
  for (const std::string_view key : {kChecksumsKey, kValuesKey, kComplexKey}) {
    if (metadata.contains(std::string(key))) fail("the metadata key {} is reserved", shown(key));
  }
  if (!values.empty()) metadata.emplace(kValuesKey, format_values(values));
  if (!complex_names.empty()) metadata.emplace(kComplexKey, Json(complex_names).dump());
  std::string header = blank_checksums(entries.size());
  for (const auto& [key, value] : metadata)
    header += fmt::format(",{}:{}", Json(key).dump(), Json(value).dump());
  header += '}';
  for (const std::string& member : members) header += ',' + member;
  header += '}';
  header.resize((header.size() + 7) / 8 * 8, ' ');
  if (header.size() > kMaxHeaderBytes) fail("the header is over {} bytes", kMaxHeaderBytes);
  return header;
} catch (const Json::type_error&) {
  fail("names and metadata must be valid UTF-8");
}

/// Hands over the header's members one by one, so that no large tree is ever built.
void parse_members(std::string_view header,
                   FunctionRef<void(const std::string& name, const Json& value)> member) try {
  using Event = Json::parse_event_t;
  // The parser would take a NUL for the end of its input.
  if (header.find('\0') != std::string::npos) fail("the header holds a NUL byte");
  std::string name;
  std::set<std::string> names, fields;
  std::size_t list_size = 0;
  const Json root = Json::parse(header, [&](int depth, Event event, const Json& value) {
    if (event == Event::key) {
      const auto& key = value.get_ref<const std::string&>();
      if (!(depth == 1 ? names : fields).insert(key).second) fail("{} appears twice", shown(key));
      if (depth == 1) name = key;
    }
    const bool opens = event == Event::object_start || event == Event::array_start;
    if (opens && (depth > 2 || event != (depth < 2 ? Event::object_start : Event::array_start))) {
      fail("the header is wrongly nested; it must be an object of tensors");
    }
    list_size = depth == 3 ? list_size + 1 : 0;
    if (list_size > kMaxListSize) fail("{} has a list of over {} items", shown(name), kMaxListSize);
    if (depth != 1 || opens || event == Event::key) return true;
    member(name, value);
    fields.clear();
    return false;
  });
  if (!root.is_object()) fail("the header is not a JSON object");
} catch (const Json::parse_error& error) {
  fail("the header is not valid JSON at byte {}", error.byte);
} catch (const Json::out_of_range&) {
  fail("the header holds a number that is too large");
}

Metadata parse_metadata(const Json& value) {
  if (value.is_null()) return {};
  if (!value.is_object() ||
      !std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_string))) {
    fail("{} must map strings to strings", kMetadataKey);
  }
  return value.get<Metadata>();
}

ir::Dims parse_counts(const std::string& tensor, const Json& value, const char* field) {
  const Json list = value.value(field, Json());
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() >> 63 == 0;
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_count)) {
    fail("{}: {} must be a list of whole numbers from 0 to 2^63-1", tensor, field);
  }
  return list.get<ir::Dims>();
}

std::pair<std::optional<ir::Type>, Span> parse_tensor(const std::string& tensor,
                                                      const Json& value) {
  if (!value.contains("dtype") || !value["dtype"].is_string()) fail("{} has no dtype", tensor);
  const ir::Dims shape = parse_counts(tensor, value, "shape");
  ir::check_shape(tensor, shape);
  const ir::Dims offsets = parse_counts(tensor, value, "data_offsets");
  if (offsets.size() != 2 || offsets[1] < offsets[0])
    fail("{} needs a start and an end, but its data_offsets are {}", tensor,
         ir::to_string(offsets));
  const Span span(offsets[0], offsets[1]);
  const auto* found = std::ranges::find(kDTypeNames, value["dtype"].get<std::string>());
  if (found == kDTypeNames.end()) return {std::nullopt, span};
  const ir::Type type{static_cast<DType>(found - kDTypeNames.begin()), shape};
  if (span.second - span.first != type.bytes()) {
    fail("{} is {}, which takes {} bytes, but its data_offsets are {}", tensor, type, type.bytes(),
         ir::to_string(offsets));
  }
  return {type, span};
}

void check_coverage(std::vector<Span> spans, std::uint64_t data_bytes) {
  std::ranges::sort(spans);
  std::uint64_t covered = 0;
  for (const auto& [begin, end] : spans) {
    if (begin < covered) fail("tensors overlap at data offset {}", begin);
    if (begin > covered) fail("there is a gap between tensors at data offset {}", covered);
    covered = end;
  }
  if (covered == data_bytes) return;
  fail("it {}: its tensors take {} bytes, but {} follow the header",
       covered > data_bytes ? "is cut short" : "has trailing bytes", covered, data_bytes);
}

}  // namespace

void write_safetensors(const std::filesystem::path& path, const std::vector<Entry>& entries,
                       const Metadata& metadata, const StoredValues& values,
                       FunctionRef<void(std::size_t index, std::span<std::byte>)> fill) {
  std::vector<std::size_t> order(entries.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t index) {
    return std::pair(-ir::bit_width(entries[index].type.dtype), index);
  });
  std::string header;
  naming("write", path, [&] { header = format_header(entries, order, metadata, values); });
  const std::uint64_t length = header.size();
  os::AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(std::as_bytes(std::span(header)));
  std::vector<std::string> checksums(entries.size());
  for (const std::size_t index : order) {
    std::vector<std::byte> bytes(entries[index].type.bytes());
    fill(index, bytes);
    checksums[index] = checksum_of(bytes);
    file.write(bytes);
  }
  fill_checksums(header, checksums);
  file.write_at(sizeof length, std::as_bytes(std::span(header)));
  file.commit();
}

SafetensorsReader::SafetensorsReader(const std::filesystem::path& path) : file_(path) {
  naming("read", path, [&] { read_header(); });
}

void SafetensorsReader::read_header() {
  const std::uint64_t size = file_.size();
  std::uint64_t length = 0;
  if (size < sizeof length) fail("{} bytes are too few for a safetensors file", size);
  std::memcpy(&length, file_.read(0, sizeof length).data(), sizeof length);
  if (length > std::min(kMaxHeaderBytes, size - sizeof length)) file_.reject_other_formats();
  if (length > kMaxHeaderBytes) {
    fail("it is damaged, or not a safetensors file: its header would be over {} bytes",
         kMaxHeaderBytes);
  }
  if (length > size - sizeof length)
    fail("it is damaged or cut short: {} bytes, with a header of {}", size, length);
  const Bytes header = file_.read(sizeof length, length);
  try {
    parse_header(as_text(header));
  } catch (const Error& error) {
    fail("it is damaged: {}", error.what());
  }
}

void SafetensorsReader::parse_header(std::string_view header) {
  const bool is_checked = verify_header(header);
  const std::uint64_t data_start = sizeof(std::uint64_t) + header.size();
  std::vector<Span> spans;
  parse_members(header, [&](const std::string& name, const Json& value) {
    if (name == kMetadataKey) {
      metadata_ = parse_metadata(value);
      return;
    }
    const auto [type, span] = parse_tensor("tensor " + shown(name), value);
    tensors_.push_back({name, type, value["dtype"].get<std::string>(), data_start + span.first});
    spans.push_back(span);
  });
  check_coverage(std::move(spans), file_.size() - data_start);
  take_own_metadata(is_checked);
}

void SafetensorsReader::take_own_metadata(bool is_checked) try {
  const auto take = [&](std::string_view key, const char* otherwise) {
    const auto entry = metadata_.extract(std::string(key));
    return entry ? std::move(entry.mapped()) : otherwise;
  };
  if (std::string checksums = take(kChecksumsKey, ""); is_checked)
    checksums_ = std::move(checksums);
  values_ = parse_values(take(kValuesKey, "{}"));
  const auto complex_names = Json::parse(take(kComplexKey, "[]")).get<std::set<std::string>>();
  for (auto& [name, type, dtype, offset] : tensors_) {
    // Another tool may have kept the metadata and changed the tensor.
    if (complex_names.contains(name) && type && type->dtype == f64 && type->rank() > 0 &&
        type->shape.back() == 2) {
      type->dtype = c128;
      type->shape.pop_back();
    }
  }
} catch (const Json::exception&) {
  fail("{} must be a list of names", kComplexKey);
}

std::vector<std::string> SafetensorsReader::names() const {
  return ir::map(tensors_, [](const Tensor& tensor) { return tensor.name; });
}

ir::Type SafetensorsReader::type(std::size_t index) const {
  const Tensor& tensor = tensors_.at(index);
  return naming("read", path(), [&] {
    if (tensor.type) return *tensor.type;
    fail(
        "tensor {} has the unsupported dtype {}; load the others by name with SafetensorsFile, or "
        "convert it to one of {}",
        shown(tensor.name), shown(tensor.dtype),
        fmt::join(kDTypeNames.begin(), kDTypeNames.end() - 1, ", "));
  });
}

HostArray SafetensorsReader::read(std::size_t index) const {
  const Tensor& tensor = tensors_.at(index);
  const ir::Type stored = type(index);
  return naming("read", path(), [&] {
    Bytes bytes = file_.read(tensor.offset, stored.bytes());
    if (checksums_ && !matches_checksum(*checksums_, index, bytes))
      fail("it is damaged: tensor {} does not match its checksum", shown(tensor.name));
    if (stored.dtype == boolean &&
        std::ranges::any_of(bytes, [](std::byte byte) { return byte > std::byte{1}; })) {
      fail("tensor {} is BOOL, but holds a byte other than 0 or 1", shown(tensor.name));
    }
    return HostArray{stored, std::move(bytes)};
  });
}

}  // namespace systole::detail::io
