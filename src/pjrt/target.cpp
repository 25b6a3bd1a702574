#include "pjrt/target.hpp"

#include <algorithm>
#include <cctype>

namespace systole::detail::pjrt {
namespace {

struct Tpu {
  std::string_view chip, kind, host;
};

constexpr std::array<Tpu, 7> kTpus{{{"v2", "TPU v2", "2x2"},
                                    {"v3", "TPU v3", "2x2"},
                                    {"v4", "TPU v4", "2x2x1"},
                                    {"v5e", "TPU v5 lite", "2x2"},
                                    {"v5p", "TPU v5", "2x2x1"},
                                    {"v6e", "TPU v6 lite", "2x2"},
                                    {"7x", "TPU7x", "2x2x1"}}};
constexpr std::int64_t kMostChips = 1 << 14;

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> words(1);
  for (const char letter : text) {
    if (separators.find(letter) != std::string_view::npos) {
      words.emplace_back();
    } else {
      words.back() += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
  }
  return words;
}

constexpr std::string_view kDigits = "0123456789";

void check_topology(const Tpu& tpu, const std::string& topology) {
  const std::vector<std::string> extents = split(topology, "x");
  std::int64_t chips = extents.size() == split(tpu.host, "x").size() ? 1 : 0;
  for (const std::string& extent : extents) {
    const bool is_number =
        !extent.empty() && extent.size() < 5 && extent.find_first_not_of(kDigits) == extent.npos;
    chips *= is_number && chips <= kMostChips ? std::stoi(extent) : 0;
  }
  if (chips == 0 || chips > kMostChips) {
    fail("the topology of a {} is written like {}, and has at most {} chips; got {:?}", tpu.chip,
         tpu.host, kMostChips, topology);
  }
}

}  // namespace

Target parse_target(std::string_view text) {
  const std::vector<std::string> parts = split(text, ":");
  if (parts == std::vector<std::string>{"cpu"}) return {};
  if (parts[0] == "cuda" && parts.size() == 2 && !parts[1].empty())
    return {Platform::cuda, parts[1]};
  if (parts[0] != "tpu" || parts.size() < 2 || parts.size() > 3)
    fail("a target is written like cpu, cuda:h100 or tpu:v5e:2x2; got {:?}", text);
  const auto* tpu = std::ranges::find(kTpus, parts[1], &Tpu::chip);
  if (tpu == kTpus.end()) {
    std::string known;
    for (const Tpu& each : kTpus) known += fmt::format(" {}", each.chip);
    fail("there is no TPU {:?}; choose one of{}", parts[1], known);
  }
  const std::string topology = parts.size() == 3 ? parts[2] : std::string(tpu->host);
  check_topology(*tpu, topology);
  return {Platform::tpu, parts[1], topology};
}

std::string to_string(const Target& target) {
  std::string text(to_string(target.platform));
  for (const std::string& part : {target.chip, target.topology}) {
    if (!part.empty()) text += ':' + part;
  }
  return text;
}

std::string chip_of(Platform platform, std::string_view kind) {
  const auto* tpu = std::ranges::find(kTpus, kind, &Tpu::kind);
  if (platform == Platform::tpu && tpu != kTpus.end()) return std::string(tpu->chip);
  const std::vector<std::string> words = split(kind, " -:");
  const auto model = std::ranges::find_if(
      words, [](const std::string& word) { return word.find_first_of(kDigits) != word.npos; });
  return model != words.end() ? *model : words.back();
}

std::string target_of(const Client& client) {
  if (client.platform() == Platform::cpu) return "cpu";
  return client.platform_name() + ':' +
         chip_of(client.platform(), client.kind_of(client.devices()[0]));
}

bool same_device(std::string_view a, std::string_view b) {
  const auto device = [](std::string_view target) {
    std::vector<std::string> parts = split(target, ":");
    parts.resize(2);
    return parts;
  };
  return device(a) == device(b);
}

}  // namespace systole::detail::pjrt
