#include "controller.h"

#include <math.h>

double controller_step(Controller* controller, double error) {
  const double terms[3] = {error, controller->integral + error, error - controller->last_error};
  double output = 0;
  for (int i = 0; i < 3; ++i) output += controller->gains[i] * terms[i];
  controller->last_error = error;
  if (fabs(output) > 1) {
    ++controller->saturated;
    return copysign(1, output);
  }
  *controller =
      (Controller){.gains = {controller->gains[0], controller->gains[1], controller->gains[2]},
                   .integral = terms[1],
                   .last_error = error};
  return output;
}

uint16_t fletcher_checksum(const uint8_t* bytes, int count) {
  uint16_t low = 0, high = 0;
  while (count-- > 0) {
    low = (low + *bytes++) % 255;
    high = (high + low) % 255;
  }
  return (uint16_t)(high << 8 | low);
}

float inverse_root(float x) {
  union {
    float real;
    uint32_t bits;
  } guess = {x};
  guess.bits = 0x5f400000 - (guess.bits >> 1);
  for (int i = 0; i < 4; ++i) guess.real *= 1.5f - 0.5f * x * guess.real * guess.real;
  return guess.real;
}

double median_of_first(const double* values, int count) {
  double ordered[count];
  for (int i = 0; i < count; ++i) {
    int place = i;
    for (; place > 0 && ordered[place - 1] > values[i]; --place)
      ordered[place] = ordered[place - 1];
    ordered[place] = values[i];
  }
  return ordered[count / 2];
}
