#include "landscape.hpp"

#include <boost/math/distributions/extreme_value.hpp>
#include <boost/math/distributions/logistic.hpp>
#include <cmath>

double landscape(double x, double y) {
  struct Cluster {
    // Each has a location and a scale.
    boost::math::extreme_value across;
    boost::math::logistic up;
  };
  const Cluster clusters[] = {{{-1.7, 0.35}, {0.9, 0.25}},
                              {{-0.1, 0.3}, {1.1, 0.3}},
                              {{1.5, 0.3}, {0.3, 0.35}},
                              {{0.3, 0.45}, {-1.0, 0.2}},
                              {{-1.3, 0.3}, {-0.7, 0.3}}};
  double density = 0;
  for (const Cluster& cluster : clusters) density += pdf(cluster.across, x) * pdf(cluster.up, y);
  return -std::log(density);
}
