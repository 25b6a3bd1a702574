// Containers of structs whose members differ in type, and structures that depend on no argument.
#pragma once

#include <vector>

namespace corpus {

double grown_by_resize(double x);
double kept_records(double x);
double short_lived_sparks(double x);
double partly_initialized(double x);
double named_records(double x);
double spliced_lists(double x);

/// The edges of a triangular lattice are listed and counted by their ends, and then walked over.
double lattice_energy(int side, const double* heights);

struct Walker {
  std::vector<double> place, speed;
};
struct Crowd {
  std::vector<Walker> walkers;
  Crowd after(double seconds) const;
};

}  // namespace corpus
