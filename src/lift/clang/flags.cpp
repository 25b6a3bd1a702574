#include "lift/clang/flags.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <array>

namespace systole::detail::lift::tool {
namespace {

// clang-format off
constexpr std::array kOurFlags{
    // As for an optimised build, which has the bodies of more library functions, but no pass runs.
    "-c", "-emit-llvm", "-O2", "-Xclang", "-disable-llvm-passes", "-w", "-fno-lto",
    "-g", "-fstandalone-debug", "-gno-simple-template-names", "-fno-discard-value-names",
    "-fno-fast-math", "-fno-cx-limited-range", "-fno-math-errno", "-ffp-contract=off",
    "-mlong-double-64", "-fno-strict-aliasing", "-fno-finite-loops",
    "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-fno-sanitize=all",
    // Libraries then take their portable paths.
    "-march=x86-64", "-mno-sse3", "-mno-popcnt", "-mno-lzcnt", "-mno-bmi", "-mno-bmi2",
    "-U__MMX__", "-U__SSE__", "-U__SSE2__", "-U__SSE_MATH__", "-U__SSE2_MATH__",
    "-D__NO_CTYPE", "-DEIGEN_NO_CPUID", "-DEIGEN_DONT_VECTORIZE", "-DEIGEN_DONT_PARALLELIZE"};

/// The value is joined to the flag, or is the next word.
constexpr std::array kWithValue{
    "-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-isysroot",
    "--sysroot", "-std=", "-stdlib=", "-fpack-struct=", "-fclang-abi-compat="};
constexpr std::array kSwitches{
    "-fsigned-char", "-funsigned-char", "-fshort-enums", "-fshort-wchar", "-fpack-struct",
    "-fchar8_t", "-fno-char8_t", "-fexceptions", "-fno-exceptions", "-frtti", "-fno-rtti",
    "-fms-extensions", "-fcommon", "-pthread"};
// clang-format on

}  // namespace

std::vector<std::string> clang_flags(std::string_view source,
                                     const std::vector<std::string>& given) {
  const bool is_c = source.ends_with(".c");
  std::vector<std::string> flags;
  for (const std::string& flag : given) {
    const bool for_c = flag.find("++") == std::string::npos;
    if (!flag.starts_with("-std=") || for_c == is_c) flags.push_back(flag);
  }
  flags.insert(flags.end(), kOurFlags.begin(), kOurFlags.end());
  flags.insert(flags.end(), {"-x", is_c ? "c" : "c++"});
  return flags;
}

std::vector<std::string> meaningful_flags(std::string_view text) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> words;
  for (llvm::StringRef line : llvm::split(text, '\n')) {
    if (line.consume_front("SHELL:")) {
      llvm::cl::TokenizeGNUCommandLine(line, saver, words);
    } else if (!line.empty()) {
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the saver ends it with a zero.
      words.push_back(saver.save(line).data());
    }
  }
  std::vector<std::string> flags;
  bool is_value = false;
  for (const std::string_view word : words) {
    // Only the compiler that made it can read a precompiled header.
    if (word == "-include-pch" || word == "-Xclang") continue;
    if (is_value || llvm::is_contained(kSwitches, word) ||
        llvm::any_of(kWithValue, [&](const char* flag) { return word.starts_with(flag); })) {
      flags.emplace_back(word);
    }
    is_value = !is_value && llvm::is_contained(kWithValue, word);
  }
  return flags;
}

}  // namespace systole::detail::lift::tool
