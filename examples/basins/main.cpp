// Minimises a function out of Boost.Math from every point of a grid at once, in one program, and
// draws which minimum each search reaches. Usage: basins [picture.svg]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <systole/systole.hpp>
#include <vector>

#include "../picture.hpp"
#include "landscape.hpp"

namespace sy = systole;
using Point = Picture::Point;

constexpr int kColumns = 240, kRows = 180, kStarts = kColumns * kRows;
constexpr double kCell = 0.02;
constexpr Point kCorner{kColumns * kCell / 2, kRows* kCell / 2};
/// Searches that end nearer to each other than this have found the same minimum.
constexpr double kNear = 1e-4;

/// The centres of the cells, row by row from the top, as f64[kStarts, 2].
sy::Array grid() {
  std::vector<double> coordinates;
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      coordinates.push_back((column + 0.5) * kCell - kCorner.x);
      coordinates.push_back(kCorner.y - (row + 0.5) * kCell);
    }
  }
  return sy::array(coordinates, {kStarts, 2});
}

/// One search, from f64[2].
sy::optim::Minimum<sy::Array> search(const sy::Array& start) {
  const auto height = [](const sy::Array& at) { return sy::lifted(landscape)(at[0], at[1]); };
  return sy::optim::lbfgs(height, start, {.gradient_tolerance = 1e-6});
}

std::vector<Point> to_points(const sy::Array& rows) {
  const std::vector<double> flat = rows.to_vector<double>();
  std::vector<Point> points;
  for (std::size_t i = 0; i < flat.size(); i += 2) points.push_back({flat[i], flat[i + 1]});
  return points;
}

struct Basins {
  std::vector<Point> minima;
  /// For each search, the position in `minima` of the one that it reached.
  std::vector<std::size_t> reached;
};

Basins group(const std::vector<Point>& ends) {
  Basins basins;
  for (const Point& end : ends) {
    const auto is_near = [&](Point at) { return std::hypot(at.x - end.x, at.y - end.y) < kNear; };
    const auto known = std::ranges::find_if(basins.minima, is_near);
    basins.reached.push_back(known - basins.minima.begin());
    if (known == basins.minima.end()) basins.minima.push_back(end);
  }
  return basins;
}

/// Whether the natively compiled function rises all around a point.
bool is_minimum(Point at) {
  for (const double dx : {-kNear, 0.0, kNear}) {
    for (const double dy : {-kNear, 0.0, kNear}) {
      if (!(landscape(at.x + dx, at.y + dy) >= landscape(at.x, at.y))) return false;
    }
  }
  return true;
}

/// A hue for each basin, which is darker where the landscape is lower.
Picture draw(const std::vector<Point>& starts, const Basins& basins) {
  std::vector<std::string> colours;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const std::size_t hue = (205 + 360 * basins.reached[i] / basins.minima.size()) % 360;
    const double contour = std::floor(2.5 * landscape(starts[i].x, starts[i].y));
    const int lightness = static_cast<int>(std::min(55 + 3 * contour, 91.0));
    colours.push_back("hsl(" + std::to_string(hue) + ",45%," + std::to_string(lightness) + "%)");
  }
  Picture picture(
      "The minimum that L-BFGS reaches from each of " + std::to_string(kStarts) + " starts",
      {-kCorner.x, -kCorner.y}, kCorner);
  picture.cells(colours, kColumns);
  for (const Point& minimum : basins.minima) picture.dot(minimum, "#222", 5);
  return picture;
}

int main(int argc, char** argv) try {
  const sy::Array starts = grid();
  const auto searches = sy::jit(sy::vmap(search))(starts);
  const int converged = sy::sum(searches.converged()).item<int>();
  const Basins basins = group(to_points(searches.x));

  std::printf("%d of %d searches converged\n", converged, kStarts);
  for (std::size_t i = 0; i < basins.minima.size(); ++i) {
    const auto [x, y] = basins.minima[i];
    std::printf("%6td reached %.4f at (%7.4f, %7.4f)\n", std::ranges::count(basins.reached, i),
                landscape(x, y), x, y);
  }
  draw(to_points(starts), basins).save(argc > 1 ? argv[1] : "basins.svg");

  if (converged == kStarts && std::ranges::all_of(basins.minima, is_minimum)) return 0;
  std::fputs("a search did not end at a minimum of the native function\n", stderr);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
