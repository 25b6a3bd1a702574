// Just enough SVG for the examples to draw their results.
#pragma once

#include <cerrno>
#include <fstream>
#include <iomanip>
#include <map>
#include <sstream>
#include <string>
#include <system_error>
#include <vector>

/// A title above a drawing of a part of the plane, in which y points up. Sizes are in pixels.
class Picture {
 public:
  struct Point {
    double x, y;
  };

  Picture(const std::string& title, Point low, Point high)
      : corner_{low.x, high.y}, scale_(kWidth / (high.x - low.x)) {
    const double width = kWidth + 2 * kMargin, height = row(low.y) + kMargin;
    svg_ << std::fixed << std::setprecision(0) << "<svg xmlns='http://www.w3.org/2000/svg' width='"
         << width << "' height='" << height << "' font-family='sans-serif' font-size='13'>\n"
         << "<rect width='100%' height='100%' fill='white'/>\n"
         << "<text x='" << kMargin << "' y='32' font-size='17'>" << title << "</text>\n"
         << std::setprecision(1);
  }

  void line(const std::vector<Point>& points, const std::string& colour, double width) {
    svg_ << "<polyline fill='none' stroke-linejoin='round' stroke='" << colour << "' stroke-width='"
         << width << "' points='";
    for (const Point& point : points) svg_ << column(point.x) << ',' << row(point.y) << ' ';
    svg_ << "'/>\n";
  }

  void dot(Point centre, const std::string& colour, double radius) {
    svg_ << "<circle cx='" << column(centre.x) << "' cy='" << row(centre.y) << "' r='" << radius
         << "' fill='" << colour << "' stroke='white'/>\n";
  }

  /// The text starts at `at`, and is XML.
  void label(Point at, const std::string& text, const std::string& colour) {
    svg_ << "<text x='" << column(at.x) << "' y='" << row(at.y) << "' fill='" << colour << "'>"
         << text << "</text>\n";
  }

  /// Fills the drawing with square cells, row by row from the top.
  void cells(const std::vector<std::string>& colours, std::size_t columns) {
    // One path for each colour, with a stroke for each run of cells, keeps the file small.
    std::map<std::string, std::ostringstream> paths;
    for (std::size_t start = 0, end = 1; start < colours.size(); start = end++) {
      while (end % columns != 0 && colours[end] == colours[start]) ++end;
      paths[colours[start]] << 'M' << start % columns << ' ' << start / columns << 'h'
                            << end - start;
    }
    svg_ << "<g shape-rendering='crispEdges' transform='translate(" << kMargin << ' ' << kTop
         << ") scale(" << std::to_string(kWidth / static_cast<double>(columns))
         << ") translate(0 0.5)'>\n";
    for (const auto& [colour, path] : paths) {
      svg_ << "<path stroke='" << colour << "' d='" << path.str() << "'/>\n";
    }
    svg_ << "</g>\n";
  }

  void save(const std::string& path) const {
    std::ofstream file(path);
    file << svg_.str() << "</svg>\n";
    file.close();
    if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  }

 private:
  static constexpr double kWidth = 720, kMargin = 20, kTop = 48;

  double column(double x) const { return kMargin + (x - corner_.x) * scale_; }
  double row(double y) const { return kTop + (corner_.y - y) * scale_; }

  Point corner_;
  double scale_;
  std::ostringstream svg_;
};
