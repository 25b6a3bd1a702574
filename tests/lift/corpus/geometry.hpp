// A small library in a source file of its own, for objects.cpp to call.
#pragma once

#include <optional>

namespace corpus {

struct Vector {
  double x, y, z;

  Vector& operator+=(const Vector& other);
};

Vector operator-(Vector a, const Vector& b);
Vector operator*(double factor, const Vector& v);
double dot(const Vector& a, const Vector& b);

struct Sphere {
  Vector centre;
  double radius;

  /// How far a ray from the origin goes until it hits.
  std::optional<double> hit(const Vector& unit_direction) const;
};

}  // namespace corpus
