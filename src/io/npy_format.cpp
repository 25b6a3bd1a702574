#include "io/npy_format.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <set>

namespace systole::detail::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// Only structured dtypes need more.
constexpr std::uint32_t kLongestHeader = 65535;

/// In the order of DType.
constexpr std::array<std::string_view, 15> kCodes{"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4",
                                                  "u8", "f2", "V2", "f4", "f8", "c8", "c16"};

struct Header {
  ir::Type type;
  bool big_endian = false, fortran_order = false;
};

DType dtype_of_code(std::string_view code, std::string_view descriptor) {
  const auto* found = std::ranges::find(kCodes, code == "?" ? "b1" : code);
  if (found != kCodes.end()) return static_cast<DType>(found - kCodes.begin());
  if (code.starts_with('O'))
    fail("it holds pickled Python objects, which are never loaded; save arrays of numbers");
  if (code.starts_with('U') || code.starts_with('S'))
    fail("it holds strings (dtype {}), and an Array holds only numbers", shown(descriptor));
  if (code.starts_with('M') || code.starts_with('m'))
    fail("it holds times (dtype {}); convert them with astype('int64')", shown(descriptor));
  fail("its dtype {} is not supported; convert it to one of {}", shown(descriptor),
       fmt::join(kCodes, ", "));
}

/// Reads the few forms of Python literal that a header may hold.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::set<std::string_view> keys;
    expect("{");
    items("}", [&] {
      const std::string_view key = string();
      if (!keys.insert(key).second) fail("{} appears twice in the header", shown(key));
      expect(":");
      value_of(key);
    });
    skip_spaces();
    if (!rest_.empty()) malformed("its end");
    if (keys.size() != 3) fail("the header needs the keys descr, fortran_order and shape");
    return header_;
  }

 private:
  void value_of(std::string_view key) {
    if (key == "descr") {
      descriptor();
    } else if (key == "fortran_order") {
      header_.fortran_order = accept("True");
      if (!header_.fortran_order && !accept("False")) malformed("True or False");
    } else if (key == "shape") {
      expect("(");
      items(")", [&] { extent(); });
      ir::check_shape("its shape", header_.type.shape);
    } else {
      fail("the header has the unknown key {}", shown(key));
    }
  }

  void descriptor() {
    if (accept("[") || accept("("))
      fail("it has a structured dtype; save each field as an array of its own");
    const std::string_view text = string();
    header_.big_endian = text.starts_with('>');
    header_.type.dtype = dtype_of_code(text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0), text);
  }

  void extent() {
    Shape& shape = header_.type.shape;
    if (shape.size() == kMaxRank) fail("its shape has over {} axes", kMaxRank);
    skip_spaces();
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
    if (error != std::errc{}) malformed("a whole number below 2^63");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // From Python 2.
  }

  std::string_view string() {
    skip_spaces();
    const bool opens = rest_.starts_with('\'') || rest_.starts_with('"');
    const std::size_t end = opens ? rest_.find(rest_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) malformed("a quoted string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  /// Items with commas between them, and perhaps after the last.
  template <class F>
  void items(std::string_view close, const F& item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) return expect(close);
    }
  }

  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(shown(token));
  }

  [[noreturn]] void malformed(std::string_view wanted) const {
    fail("the header is malformed: expected {} at {}", wanted, shown(rest_.substr(0, 20)));
  }

  std::string_view rest_;
  Header header_;
};

Header read_header(Stream& stream) {
  const auto take = [&](std::uint64_t count) {
    if (count > stream.remaining()) fail("it is cut short inside its header");
    return stream.read(count);
  };
  if (stream.remaining() == 0) fail("it is empty");
  if (as_text(stream.read(std::min<std::uint64_t>(kMagic.size(), stream.remaining()))) != kMagic)
    fail("it is not an npy file: it does not begin with \\x93NUMPY");
  const Bytes version = take(2);
  const int major = std::to_integer<int>(version[0]), minor = std::to_integer<int>(version[1]);
  if (major < 1 || major > 3 || minor != 0)
    fail("it is of version {}.{}, and only 1.0, 2.0 and 3.0 are known", major, minor);
  std::uint32_t length = 0;
  const Bytes field = take(major == 1 ? 2 : 4);
  std::memcpy(&length, field.data(), field.size());
  if (length > kLongestHeader)
    fail("its header claims {} bytes, and the limit is {}", length, kLongestHeader);

  Header header = HeaderParser(as_text(take(length))).parse();
  if (const std::uint64_t needed = header.type.bytes(); needed != stream.remaining()) {
    fail("it {}: {} takes {} bytes, but {} follow the header",
         needed > stream.remaining() ? "is cut short" : "has trailing bytes", header.type, needed,
         stream.remaining());
  }
  return header;
}

class FileStream final : public Stream {
 public:
  explicit FileStream(const InputFile& file) : file_(file) {}

  std::uint64_t remaining() const override { return file_.size() - offset_; }
  Bytes read(std::uint64_t count) override {
    return file_.read(std::exchange(offset_, offset_ + count), count);
  }

 private:
  const InputFile& file_;
  std::uint64_t offset_ = 0;
};

}  // namespace

std::string npy_header(const ir::Type& type) {
  if (type.rank() > kMaxRank) fail("NumPy takes at most {} axes, got {}", kMaxRank, type.rank());
  std::string dict = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 itemsize(type.dtype) == 1 ? '|' : '<',
                                 kCodes[static_cast<std::size_t>(type.dtype)],
                                 fmt::join(type.shape, ", "), type.rank() == 1 ? "," : "");
  // The elements start at a multiple of 64, so that the file can be mapped into memory.
  constexpr std::size_t kAlignment = 64, kPreamble = kMagic.size() + 4;
  dict.append(kAlignment - 1 - (kPreamble + dict.size()) % kAlignment, ' ') += '\n';
  return std::string(kMagic) + '\1' + '\0' + static_cast<char>(dict.size() % 256) +
         static_cast<char>(dict.size() / 256) + dict;
}

ir::Type read_npy_type(Stream& stream) { return read_header(stream).type; }

HostArray read_npy(Stream& stream) {
  const auto [type, big_endian, fortran_order] = read_header(stream);
  Bytes bytes = stream.read(type.bytes());
  if (big_endian) swap_byte_order(type.dtype, bytes);
  if (type.dtype == boolean) normalise_bools(bytes);
  if (fortran_order) {
    const ir::Dims reversed = row_major_strides({type.shape.rbegin(), type.shape.rend()});
    bytes = pack(type, bytes.data(), {reversed.rbegin(), reversed.rend()});
  }
  return {type, std::move(bytes)};
}

HostArray read_npy(const std::filesystem::path& path) {
  const InputFile file(path);
  return naming("read", path, [&] {
    if (file.size() >= kMagic.size() && as_text(file.read(0, kMagic.size())) != kMagic)
      file.reject_other_formats();
    FileStream stream(file);
    return read_npy(stream);
  });
}

void write_npy(const std::filesystem::path& path, const HostArray& array) {
  const std::string header = naming("write", path, [&] { return npy_header(array.type); });
  os::AtomicFile file(path);
  file.write(std::as_bytes(std::span(header)));
  file.write(array.bytes);
  file.commit();
}

}  // namespace systole::detail::io
