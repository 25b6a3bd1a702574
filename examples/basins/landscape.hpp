#pragma once

/// Minus the logarithm of a density with several peaks, which is made of Boost.Math's
/// distributions.
double landscape(double x, double y);
