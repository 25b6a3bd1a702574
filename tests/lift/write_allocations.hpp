// Random code that allocates, for write_nests.cpp: vectors of numbers and of structs that grow,
// shrink, move and nest, under conditions and in loops whose lengths are known or are data. No
// statement can fail.
#pragma once

#include <string>

#include "support/random.hpp"

namespace systole::testing::nests {

class Allocations {
 public:
  explicit Allocations(Random& random) : random_(random) {}

  std::string write() {
    std::string text = "std::vector<Real> p, q(x, x + " + length() + ");\n";
    text += "std::vector<std::vector<Real>> rows(" + random_.pick<std::string>({"1", "3", "12"}) +
            ", q);\n";
    text += "auto held = std::make_unique<Real>(y[0]);\n";
    text += "struct Item { Real values[" + any({"1", "3", "9"}) + "]; " +
            any({"bool", "short", "int", "long"}) + " tag; };\nstd::vector<Item> items;\n";
    for (int left = random_.integer(2, 5); left > 0; --left) text += statement(0);
    return text +
           "for (const Item& each : items) *held = *held / 2 + each.values[0] * each.tag;\n"
           "totals[0] = digest(p) + *held;\ntotals[1] = digest(q);\n"
           "for (const auto& row : rows) totals[2] += digest(row);\n"
           "hashes[0] = 1000 * p.size() + q.size();\nhashes[1] = rows.size();\n";
  }

 private:
  std::string any(std::initializer_list<std::string> choices) { return random_.pick(choices); }
  std::string length() { return any({"0", "2", "7", "40", "300"}); }

  static std::string counter(int depth) { return {"ij"[depth]}; }
  std::string index(int loops) {
    return loops == 0 ? any({"3", "count"}) : counter(random_.integer(0, loops - 1));
  }

  std::string simple(int loops) {
    const bool flipped = random_.one_in(2);
    const std::string v = flipped ? "q" : "p", w = flipped ? "p" : "q", i = index(loops);
    const std::string size = random_.one_in(3) ? "count" : length();
    const std::string row = "rows[" + i + " % rows.size()]", x = "x[" + i + "]";
    const std::string value = any({x, x + " * y[" + i + "]", "*held / 2",
                                   "(" + w + ".empty() ? " + x + " : " + w + ".back())"});
    const std::string item = "Item{{" + value + " * 2}, decltype(Item::tag)(picks[" + i + "] - 3)}";
    if (random_.one_in(5)) {
      return any({"items.push_back(" + item + ");",
                  "items.resize(" + any({"2", "40", "count"}) + ", " + item + ");",
                  "for (Item& each : items) if (each.tag) each.values[0] += " + x + ";",
                  "if (!items.empty()) items.erase(items.begin());"}) +
             '\n';
    }
    return any({v + ".push_back(" + value + ");",
                v + ".push_back(" + value + ");",
                v + ".emplace_back(" + value + ");",
                "if (!" + v + ".empty()) " + v + ".pop_back();",
                "if (!" + v + ".empty()) " + v + "[picks[" + i + "] % " + v + ".size()] += " + x +
                    ";",
                "if (!" + v + ".empty()) " + v + ".erase(" + v + ".begin());",
                "for (Real& each : " + v + ") each = each / 2 + " + x + ";",
                v + " = " + w + ";",
                v + " = halved(" + any({v, w}) + ");",
                v + " = std::exchange(" + w + ", {});",
                v + ".swap(" + w + ");",
                v + ".clear();",
                v + ".resize(" + size + ");",
                v + ".reserve(" + size + ");",
                v + ".assign(" + size + ", " + x + ");",
                v + ".insert(" + v + ".end(), y, y + 2);",
                "a[" + i + "] = digest(std::vector<Real>(" + size + ", " + value + "));",
                "held = std::make_unique<Real>(*held / 2 + " + x + ");",
                "b[" + i + "] += digest(" + row + ");",
                any({v + " = " + row + ";", row + " = " + v + ";", row + ".push_back(" + x + ");",
                     "if (rows.size() < 16) rows.push_back(" + v + ");"})}) +
           '\n';
  }

  std::string statement(int loops, int depth = 0) {
    const int kind = depth > 1 ? 0 : random_.integer(0, 4);
    if (kind < 2) return simple(loops);
    std::string head;
    if (kind == 2) {
      const std::string i = index(loops);
      head = "if (" + any({"x[" + i + "] > 0", "picks[" + i + "] < 6", i + " % 3 == 0"}) + ") {\n";
    } else {
      const std::string i = counter(loops);
      const std::string end = loops == 0 ? any({"3", "20", "70", "count"}) : any({"2", "10"});
      head = "for (int " + i + " = 0; " + i + " < " + end + "; ++" + i + ") {\n";
      ++loops;
    }
    for (int left = random_.integer(1, 2); left > 0; --left) head += statement(loops, depth + 1);
    if (kind == 4 && random_.one_in(3))
      head += "if (picks[" + counter(loops - 1) + "] == 5) break;\n";
    return head + "}\n";
  }

  Random& random_;
};

}  // namespace systole::testing::nests
