// Runs the cases in a folder on Systole, through its public API. conformance/exchange.py describes
// the files.
#include <fstream>
#include <iostream>

#include "expression.hpp"
#include "systole/io.hpp"
#include "systole/jit.hpp"
#include "timing.hpp"

namespace conformance {
namespace {

using Tensors = std::map<std::string, Array>;

constexpr std::string_view kPairs = ":pairs";

Tensors load(const std::filesystem::path& path) {
  Tensors tensors;
  for (const auto& [name, x] : io::load_safetensors(path)) {
    if (!name.ends_with(kPairs)) {
      tensors[name] = x;
      continue;
    }
    const auto parts = x.to_vector<double>();
    std::vector<std::complex<double>> numbers(parts.size() / 2);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = {parts[2 * i], parts[2 * i + 1]};
    tensors[name.substr(0, name.size() - kPairs.size())] =
        array(numbers, Shape(x.shape().begin(), x.shape().end() - 1));
  }
  return tensors;
}

void save(const std::filesystem::path& path, const Tensors& tensors, const io::Metadata& errors) {
  Tensors stored;
  for (const auto& [name, x] : tensors) {
    if (x.dtype() != c128) {
      stored[name] = x;
      continue;
    }
    std::vector<double> parts;
    for (const auto z : x.to_vector<std::complex<double>>())
      parts.insert(parts.end(), {z.real(), z.imag()});
    Shape shape = x.shape();
    shape.push_back(2);
    stored[name + std::string(kPairs)] = array(parts, shape);
  }
  io::save_safetensors(path, stored, errors);
}

/// The results of a group's cases, from one program. A case that throws is noted, and left out.
Tensors run_group(const json& group, const Tensors& inputs, io::Metadata& errors) {
  const auto run_cases = [&](const Tensors& traced) {
    Tensors results;
    for (const json& each : group["cases"]) {
      const std::string id = each["id"];
      Scope scope;
      for (const auto& [name, key] : each["inputs"].items())
        scope[name] = (traced.contains(key) ? traced : inputs).at(key);
      try {
        const auto arrays = from<Arrays>(evaluate(each["expression"], scope));
        for (std::size_t i = 0; i < arrays.size(); ++i)
          results[id + ' ' + std::to_string(i)] = arrays[i];
      } catch (const std::exception& error) {
        errors[id] = error.what();
      }
    }
    return results;
  };
  Tensors arguments;
  for (const json& key : group["traced"]) arguments[key] = inputs.at(key);
  Tensors results = group["jit"] ? jit(run_cases)(arguments) : run_cases({});
  block_until_ready(results);
  return results;
}

void run(const std::filesystem::path& folder) {
  const Tensors inputs = load(folder / "inputs.safetensors");
  Tensors results;
  io::Metadata errors;
  for (const json& group : json::parse(std::ifstream(folder / "cases.json")))
    results.merge(run_group(group, inputs, errors));
  save(folder / "results.safetensors", results, errors);
}

}  // namespace
}  // namespace conformance

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("usage: systole_conformance FOLDER, or --time");
    if (std::string_view(argv[1]) == "--time") {
      conformance::time_cases(std::cin, std::cout);
    } else {
      conformance::run(argv[1]);
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
