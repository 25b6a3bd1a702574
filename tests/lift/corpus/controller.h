/* Firmware in C. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  double gains[3];
  double integral, last_error;
  uint8_t saturated;
} Controller;

double controller_step(Controller* controller, double error);
uint16_t fletcher_checksum(const uint8_t* bytes, int count);
float inverse_root(float x);
double median_of_first(const double* values, int count);

#ifdef __cplusplus
}
#endif
