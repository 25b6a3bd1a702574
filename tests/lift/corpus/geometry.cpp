#include "geometry.hpp"

#include <cmath>

namespace corpus {

Vector& Vector::operator+=(const Vector& other) {
  x += other.x;
  y += other.y;
  z += other.z;
  return *this;
}

Vector operator-(Vector a, const Vector& b) { return a += -1 * b; }
Vector operator*(double factor, const Vector& v) {
  return {factor * v.x, factor * v.y, factor * v.z};
}
double dot(const Vector& a, const Vector& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

std::optional<double> Sphere::hit(const Vector& unit_direction) const {
  const double along = dot(centre, unit_direction);
  const double inside = radius * radius - dot(centre, centre) + along * along;
  // A ray that only grazes the sphere counts as a miss.
  if (inside < 0.01 || along < 0) return std::nullopt;
  return along - std::sqrt(inside);
}

}  // namespace corpus
