#include "records.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <list>
#include <numeric>
#include <string>

namespace corpus {
namespace {

struct Record {
  double values[9];
  int count;
  float weight;
  bool is_on;
};

Record record_for(double x, int i) {
  return {{std::sin(x * i), x}, i, 0.5F * static_cast<float>(i), i % 3 == 0};
}

double total_of(const std::vector<Record>& records) {
  double total = 0;
  for (const Record& each : records)
    total =
        total / 2 + each.values[0] + each.values[1] * (each.is_on ? 1.0 * each.count : each.weight);
  return total;
}

}  // namespace

double grown_by_resize(double x) {
  std::vector<Record> records;
  for (int i = 0; i < 40; ++i) records.resize(records.size() + 3, record_for(x, i));
  return total_of(records);
}

double kept_records(double x) {
  std::vector<Record> all(50), kept;
  for (int i = 0; i < 50; ++i) all[i] = record_for(x, i);
  std::copy_if(all.begin(), all.end(), std::back_inserter(kept),
               [](const Record& each) { return each.values[0] > 0; });
  return total_of(kept);
}

double short_lived_sparks(double x) {
  struct Spark {
    double height, speed, life;
    int born;
  };
  std::vector<Spark> sparks;
  for (int step = 0; step < 30; ++step) {
    for (int k = 0; k < 3; ++k) sparks.push_back({0, 1 + k * x, 0.5 + 0.21 * k, step});
    for (Spark& each : sparks) {
      each.height += 0.05 * (each.speed -= 0.4);
      each.life -= 0.047;
    }
    std::erase_if(sparks, [](const Spark& each) { return each.life < 0 || each.height < -1; });
  }
  double total = 0;
  for (const Spark& each : sparks) total += each.height * each.born;
  return total;
}

double partly_initialized(double x) {
  struct Atom {
    std::array<double, 3> place, speed{}, force{};
    int kind;
  };
  std::vector<Atom> atoms(64);
  for (int i = 0; i < 64; ++i) {
    atoms[i].speed[1] += x * i;
    atoms[i].kind = i % 5;
  }
  double total = 0;
  for (const Atom& each : atoms) total += each.kind * each.speed[1] + each.force[2];
  return total;
}

double named_records(double x) {
  struct Named {
    std::string name;
    double value;
  };
  std::vector<Named> all;
  for (int i = 0; i < 8; ++i) {
    for (int j = 0; j < 8; ++j) all.push_back({(i + j) % 2 == 0 ? "even" : "odd", x * j});
  }
  double total = 0;
  for (const Named& each : all) total += each.name == "odd" ? each.value : -1;
  return total;
}

double spliced_lists(double x) {
  std::list<double> first{x, 2, x * x, 4}, second{5, 6 * x}, third;
  first.splice(std::next(first.begin()), second);
  first.reverse();
  first.swap(third);
  third.remove_if([](double each) { return each == 4; });
  first.push_back(x);
  first.swap(third);
  const auto digits = [](double sum, double each) { return 2 * sum + each; };
  return std::accumulate(first.begin(), first.end(), third.front(), digits) +
         static_cast<double>(second.size());
}

double lattice_energy(int side, const double* heights) {
  std::vector<int> from, to;
  for (int i = 0; i < side * side; ++i) {
    for (const int step : {1, side, side + 1}) {
      if (i + step >= side * side || (step != side && (i + 1) % side == 0)) continue;
      from.push_back(i);
      to.push_back(i + step);
    }
  }
  std::vector<int> starts(side * side + 1);
  for (const int end : to) ++starts[end + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<double> strains(starts.back());
  for (std::size_t k = 0; k < to.size(); ++k) strains[k] = heights[to[k]] - heights[from[k]];
  return std::inner_product(strains.begin(), strains.end(), strains.begin(), 0.0);
}

Crowd Crowd::after(double seconds) const {
  Crowd later = *this;
  for (Walker& each : later.walkers) {
    for (std::size_t axis = 0; axis < each.place.size(); ++axis)
      each.place[axis] += seconds * each.speed[axis];
  }
  return later;
}

}  // namespace corpus
