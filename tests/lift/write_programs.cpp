// write_programs SEED COUNT FILE writes random C functions, named random_program_SEED and onwards.
//
// They have no undefined behaviour: signed numbers stay below 1024 in size, and indices and shifts
// are reduced. They end: only a loop itself changes its counter, and a jump back uses up fuel.
// Rounding does not grow: each float expression maps [-1, 1] into itself with a slope of at most 1.
// It does not decide a branch either: floats are compared only with constants that they never hold.
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/random.hpp"

namespace {

using Choices = std::vector<std::string_view>;

/// The forms of one kind of expression. In a text, `$` and a letter stand for another expression.
struct Rule {
  Choices simple, nested;
};

/// Doubles, unsigned and signed integers, conditions, and the places that hold the first three.
const std::map<char, Rule>& grammar() {
  static const std::map<char, Rule> kGrammar{
      {'d',
       {{"$D", "$D", "$D", "x", "y", "0.$9$9"},
        {"(($d + $d) / 2)", "(0.75 * $d - 0.25 * $d)", "($d * $d / 2)", "sin($d)", "cos($d)",
         "(1 / (2 + $d))", "fabs($d)", "fmin($d, $d)", "(-$d)", "($c ? $d : $d)",
         "($d * ($s / 1024.0))"}}},
      {'u',
       {{"$U", "$U", "path", "u", "$9$9$9u"},
        {"($u + $u)", "($u - $u)", "($u * 2654435761u)", "($u ^ $u)", "($u & ~$u)",
         "($u << $u % 32)", "($u >> $9)", "($u / ($u % 7 + 1))", "($u % ($u | 1))", "(uint32_t)$s",
         "(uint32_t)(uint16_t)$u", "(uint32_t)((uint64_t)$u * $u >> 29)", "($c ? $u : $u)"}}},
      {'s',
       {{"$S", "$S", "(-$9$9)"},
        {"(($s + $s) % 1009)", "($s * $s % 997)", "($s / ($s | 1))", "($s % ($s | 1))",
         "($s >> $u % 4)", "(int8_t)$u", "(-$s)", "($c ? $s : $s)"}}},
      {'c',
       {{"($d < 0.$9$913759)", "($d > -0.1$929173)", "($u % 3 == 0)", "($u >> $9 & 1)",
         "($s < $s)"},
        {"($u < $u)", "($s >= 0)", "($u % 5 < 2)", "($d < 0.$971329)", "($c && $c)", "($c || $c)",
         "(!$c)"}}},
      {'D', {{"d0", "d1", "d2", "(*real)"}, {"reals[$u % 5]"}}},
      {'U', {{"u0", "u1", "(*word)"}, {"words[$u % 4]", "word[$u % 2]"}}},
      {'S', {{"s0", "s1"}, {"shorts[$u % 3]"}}},
      {'9', {{"1", "2", "3", "4", "5", "6", "7", "8", "9"}, {}}},
  };
  return kGrammar;
}

constexpr std::string_view kLocals = R"(
  double d0 = x, d1 = y, d2 = x * y, total = 0, reals[5] = {y, 0.5, -x, x / 2, -0.25};
  uint32_t u0 = u, u1 = u * 40503u + 1, path = u >> 7, words[4] = {u >> 3, 7, ~u, (uint32_t)n};
  int32_t s0 = n % 1000, s1 = (int8_t)u;
  int16_t shorts[3] = {3, (int16_t)(n % 100), -40};
  double* real = &d1;
  uint32_t* word = words;
  unsigned i0 = 0, i1 = 0, i2 = 0;
  int fuel = 2;
)";

/// Writes one function. A helper has one more parameter, and returns a double in [-1, 1].
class Writer {
 public:
  Writer(systole::testing::Random& random, std::string callee, bool is_helper)
      : random_(random), callee_(std::move(callee)), is_helper_(is_helper) {}

  std::string body(int statements) {
    left_ = statements;
    while (left_ > 0) statement({});
    leave(0);
    return "{" + std::string(kLocals) + with_jumps() + "}\n\n";
  }

 private:
  static constexpr int kMaxDepth = 3;

  struct Context {
    int depth = 0;
    bool in_loop = false, can_break = false;
  };

  /// A line that may get a label. If it is a `jump`, its text is the condition.
  struct Line {
    int depth;
    std::string text;
    bool is_statement = false, jump = false, labelled = false;
  };

  std::string_view pick(const Choices& choices) {
    return choices[random_.integer(0, static_cast<int>(choices.size()) - 1)];
  }

  std::string expand(std::string_view text, int depth = 2) {
    std::string out;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] != '$') {
        out += text[i];
        continue;
      }
      const Rule& rule = grammar().at(text[++i]);
      const bool nest = depth > 0 && !rule.nested.empty() && !random_.one_in(3);
      out += expand(pick(nest ? rule.nested : rule.simple), depth - 1);
    }
    return out;
  }

  void line(int depth, std::string_view text) { lines_.push_back({depth, expand(text)}); }

  void leave(int depth) {
    line(depth, is_helper_ ? "*shared += path ^ $U;"
                           : "u0 ^= u1 + words[0] + words[1] + words[2] + words[3];");
    line(depth,
         is_helper_
             ? "return ($D + total / (2 + total * total)) / 2;"
             : "return (Outcome){total + d0 + d1 + d2, reals[$u % 5], path, u0, s0 + s1 + $S};");
  }

  void block(Context context) {
    ++context.depth;
    line(context.depth, "path = path * 31 + $9$9;");
    for (int count = random_.integer(1, 3); count > 0; --count) statement(context);
  }

  void statement(const Context& context) {
    const std::size_t first = lines_.size();
    const bool may_nest = --left_ > 0 && context.depth < kMaxDepth;
    const int kind = random_.integer(may_nest ? 0 : 8, 19);
    if (kind < 3) {
      branch(context);
    } else if (kind < 7) {
      loop(context);
    } else if (kind < 8) {
      choose(context);
    } else if (kind < 12 && context.depth > 0) {
      jump(context);
    } else if ((kind == 12 || kind == 13) && !callee_.empty()) {
      line(context.depth, "d0 = " + callee_ + "($d, $d, $u, $s, &$U);");
    } else {
      line(context.depth, pick({"$D = $d;", "$D = $d;", "total += $d / 4;", "total += $d / 4;",
                                "$U = $u;", "$U += $u;", "$S = $s;",
                                "real = $c ? &d2 : reals + $u % 5;", "word = words + $u % 3;"}));
    }
    lines_[first].is_statement = true;
  }

  void branch(const Context& context) {
    line(context.depth, "if ($c) {");
    block(context);
    if (random_.one_in(2)) {
      line(context.depth, random_.one_in(3) ? "} else if ($c) {" : "} else {");
      block(context);
    }
    line(context.depth, "}");
  }

  void loop(const Context& context) {
    const std::string i = "i" + std::to_string(context.depth);
    std::string end = "}";
    switch (random_.integer(0, 3)) {
      case 0:
        line(context.depth, "for (" + i + " = 0; " + i + " < 3; ++" + i + ") {");
        break;
      case 1:
        line(context.depth, "for (" + i + " = $u % 5; " + i + " < 4; ++" + i + ") {");
        break;
      case 2:
        line(context.depth, i + " = 0;");
        line(context.depth, "while ($c && " + i + "++ < 4) {");
        break;
      default:
        line(context.depth, i + " = 0;");
        line(context.depth, "do {");
        end = "} while (++" + i + " < 4 && $c);";
    }
    line(context.depth + 1, "$U += " + i + ";");
    block({context.depth, true, true});
    line(context.depth, end);
  }

  void choose(const Context& context) {
    line(context.depth, "switch ($u % 5) {");
    for (const char* label : {"case 0:", "case 3:", random_.one_in(2) ? "default:" : "case 1:"}) {
      line(context.depth, label);
      block({context.depth, context.in_loop, true});
      if (!random_.one_in(3)) line(context.depth + 1, "break;");
    }
    line(context.depth, "}");
  }

  void jump(const Context& context) {
    const int kind = random_.integer(0, 6);
    if (kind < 2 && context.can_break) return line(context.depth, "if ($c) break;");
    if (kind < 4 && context.in_loop) return line(context.depth, "if ($c) continue;");
    if (kind % 3 != 1)
      return lines_.push_back({.depth = context.depth, .text = expand("$c"), .jump = true});
    line(context.depth, "if ($c && $c) {");
    leave(context.depth + 1);
    line(context.depth, "}");
  }

  /// The text, in which each jump leads to any statement at all, even one inside another loop.
  std::string with_jumps() {
    for (std::size_t from = 0; from < lines_.size(); ++from) {
      if (!lines_[from].jump) continue;
      std::size_t to = random_.integer(0, static_cast<int>(lines_.size()) - 1);
      while (!lines_[to].is_statement) --to;
      lines_[to].labelled = true;
      lines_[from].text = "if (" + lines_[from].text + (to <= from ? " && fuel-- > 0" : "") +
                          ") goto line" + std::to_string(to) + ";";
    }
    std::string out;
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (lines_[i].labelled) out += "line" + std::to_string(i) + ":\n";
      out.append(2 * static_cast<std::size_t>(lines_[i].depth + 1), ' ').append(lines_[i].text) +=
          '\n';
    }
    return out;
  }

  systole::testing::Random& random_;
  std::string callee_;
  bool is_helper_;
  int left_ = 0;
  std::vector<Line> lines_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("give SEED, COUNT and FILE");
  const int first = std::stoi(argv[1]), count = std::stoi(argv[2]);
  std::ofstream out;
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out.open(argv[3]);
  out << "#include <math.h>\n\n#include \"lift/random_programs.h\"\n\n"
         "#pragma clang diagnostic ignored \"-Weverything\"\n\n";
  std::string names;
  for (int seed = first; seed < first + count; ++seed) {
    systole::testing::Random random(seed);
    const std::string helper = "helper_" + std::to_string(seed);
    const std::string name = "random_program_" + std::to_string(seed);
    out << "static double " << helper
        << "(double x, double y, uint32_t u, int32_t n, uint32_t* shared) "
        << Writer(random, "", true).body(5);
    out << "Outcome " << name << "(double x, double y, uint32_t u, int32_t n) "
        << Writer(random, helper, false).body(22);
    names += name + ", ";
  }
  out << "RandomProgram* const kRandomPrograms[] = {" << names << "};\n"
      << "const int kFirstSeed = " << first << ", kProgramCount = " << count << ";\n";
  out.close();
} catch (const std::exception& error) {
  std::cerr << "write_programs: " << error.what() << '\n';
  return 1;
}
