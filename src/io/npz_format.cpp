#include "io/npz_format.hpp"

#include <utf8.h>

#include <set>

#include "io/npy_format.hpp"

namespace systole::detail::io {
namespace {

constexpr std::string_view kSuffix = ".npy", kValuesMember = "__fixed__.npy";

void check_distinct(const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) fail("two arrays are named {}", shown(name));
  }
}

void check_name(const std::string& name) {
  constexpr std::size_t kMaxNameBytes = 0xffff - kSuffix.size();
  if (name + std::string(kSuffix) == kValuesMember) fail("the name {} is reserved", shown(name));
  if (name.size() > kMaxNameBytes) fail("the name {} is over {} bytes", shown(name), kMaxNameBytes);
  if (!utf8::is_valid(name.begin(), name.end()) || name.find('\0') != std::string::npos)
    fail("the name {} must be valid UTF-8, without NUL", shown(name));
}

void check_total_size(const std::vector<ZipMember>& members, std::uint64_t limit) {
  std::uint64_t room = limit;
  for (const ZipMember& member : members) {
    if (member.bytes > room) {
      fail(
          "it claims to unpack to over {} bytes, as a zip bomb would; if you trust it, raise "
          "max_bytes in NpzOptions",
          limit);
    }
    room -= member.bytes;
  }
}

/// Folders, and the notes that macOS adds when it zips one.
bool is_clutter(const ZipMember& member) {
  return member.name.ends_with('/') || member.name.starts_with("__MACOSX/") ||
         std::filesystem::path(member.name).filename() == ".DS_Store";
}

}  // namespace

void write_npz(const std::filesystem::path& path, const std::vector<std::string>& names,
               const StoredValues& values, FunctionRef<HostArray(std::size_t index)> fetch) {
  naming("write", path, [&] {
    check_distinct(names);
    std::ranges::for_each(names, check_name);
  });
  const Bytes json = bytes_of_text(naming("write", path, [&] { return format_values(values); }));
  auto members =
      ir::map(names, [](const std::string& name) { return name + std::string(kSuffix); });
  if (!values.empty()) members.emplace_back(kValuesMember);
  write_zip(path, members, [&](std::size_t index) {
    HostArray array =
        index < names.size() ? fetch(index) : HostArray{ir::Type{u8, {std::ssize(json)}}, json};
    std::vector<Bytes> parts{
        bytes_of_text(naming("write", path, [&] { return npy_header(array.type); }))};
    parts.push_back(std::move(array.bytes));
    return parts;
  });
}

NpzReader::NpzReader(const std::filesystem::path& path, std::optional<std::uint64_t> max_bytes)
    : file_(path), zip_(naming("read", path, [&] { return ZipReader(file_); })) {
  naming("read", path, [&] {
    members_ = zip_.members();
    std::erase_if(members_, is_clutter);
    for (const ZipMember& member : members_) {
      if (member.name.ends_with("/data.pkl"))
        fail("it is a pickle from torch.save; convert it to safetensors");
    }
    check_distinct(names());
    check_total_size(members_,
                     max_bytes.value_or(std::max(std::uint64_t{1} << 30, 100 * file_.size())));
    if (const auto found = std::ranges::find(members_, kValuesMember, &ZipMember::name);
        found != members_.end()) {
      values_ = *found;
      members_.erase(found);
    }
  });
}

std::vector<std::string> NpzReader::names() const {
  return ir::map(members_, [](const ZipMember& member) {
    const std::string& name = member.name;
    return name.ends_with(kSuffix) ? name.substr(0, name.size() - kSuffix.size()) : name;
  });
}

template <class Result>
Result NpzReader::read_member(const ZipMember& member, Result (*parse)(Stream&)) const {
  return naming("read", path(), [&] {
    try {
      return parse(*zip_.open(member));
    } catch (const Error& error) {
      fail("member {}: {}", shown(member.name), error.what());
    }
  });
}

ir::Type NpzReader::type(std::size_t index) const {
  return read_member(members_.at(index), read_npy_type);
}

HostArray NpzReader::read(std::size_t index) const {
  return read_member<HostArray>(members_.at(index), read_npy);
}

StoredValues NpzReader::values() const {
  if (!values_) return {};
  return read_member<StoredValues>(
      *values_, [](Stream& stream) { return parse_values(as_text(read_npy(stream).bytes)); });
}

}  // namespace systole::detail::io
