// gcc train.c $(pkg-config --cflags --libs systole) -o train
//
// Fits a small network to the sine. A training step, with its gradient, is one compiled program.
#include <stdio.h>
#include <stdlib.h>
#include <systole.h>

enum { WIDTH = 16, SAMPLES = 64, STEPS = 2000 };
// The arguments of the functions below: the parameters, and then the inputs.
enum { HIDDEN, BIAS, OUTPUT, PARAMETERS, INPUTS = PARAMETERS, ARGUMENTS };

// [n, 1] -> [n, 1]. Its handles belong to the caller's scope.
static systole_status predict(systole_array** y, systole_array* const* arguments) {
  systole_array* h;
  return systole_matmul(&h, arguments[INPUTS], arguments[HIDDEN]) ||
         systole_add(&h, h, arguments[BIAS]) || systole_tanh(&h, h) ||
         systole_matmul(y, h, arguments[OUTPUT]);
}

// Systole ends the scope that a body leaves open, and so frees all that it made.
static systole_status loss(systole_array** results, size_t result_count,
                           systole_array* const* arguments, size_t argument_count, void* payload) {
  systole_array *y, *wanted, *error;
  (void)result_count, (void)argument_count, (void)payload;
  return systole_scope_begin() || predict(&y, arguments) ||
         systole_sin(&wanted, arguments[INPUTS]) || systole_subtract(&error, y, wanted) ||
         systole_square(&error, error) || systole_mean(&results[0], error, NULL, 0, false);
}

// The next parameters. The payload is the function that gives the loss and its gradients.
static systole_status descend(systole_array** results, size_t result_count,
                              systole_array* const* arguments, size_t argument_count,
                              void* payload) {
  systole_array *slopes[1 + PARAMETERS], *rate, *change;
  int failed = systole_scope_begin() || systole_scalar(&rate, SYSTOLE_F32, 0.05) ||
               systole_function_call(slopes, 1 + PARAMETERS, payload, arguments, argument_count);
  for (size_t i = 0; i < result_count && !failed; ++i)
    failed = systole_multiply(&change, rate, slopes[1 + i]) ||
             systole_subtract(&results[i], arguments[i], change);
  return failed;
}

static void check(systole_status status) {
  if (status == SYSTOLE_OK) return;
  fprintf(stderr, "train: %s\n", systole_last_error());
  exit(1);
}

int main(void) {
  const int32_t parameters[] = {HIDDEN, BIAS, OUTPUT};
  systole_function *plain_loss, *gradient, *plain_step, *step;
  check(systole_function_new(&plain_loss, 1, loss, NULL, NULL));
  check(systole_value_and_grad(&gradient, plain_loss, parameters, PARAMETERS));
  check(systole_function_new(&plain_step, PARAMETERS, descend, gradient, NULL));
  check(systole_jit(&step, plain_step, parameters, PARAMETERS));  // Updates them in place.

  systole_array *key, *keys[2], *line, *state[ARGUMENTS], *y;
  check(systole_scope_begin());
  check(systole_random_key(&key, 0));
  check(systole_random_split(keys, 2, key));
  check(systole_random_normal(&state[HIDDEN], keys[0], SYSTOLE_F32, (int64_t[]){1, WIDTH}, 2));
  check(systole_random_normal(&state[BIAS], keys[1], SYSTOLE_F32, (int64_t[]){WIDTH}, 1));
  check(systole_full(&state[OUTPUT], SYSTOLE_F32, (int64_t[]){WIDTH, 1}, 2, 0));
  check(systole_linspace(&line, SYSTOLE_F32, -3, 3, SAMPLES));
  check(systole_expand_dims(&state[INPUTS], line, 1));

  // The results go where the old parameters were, whose handles the scope still owns.
  for (int i = 0; i < STEPS; ++i)
    check(systole_function_call(state, PARAMETERS, step, state, ARGUMENTS));

  double value;
  check(systole_full(&state[INPUTS], SYSTOLE_F32, (int64_t[]){1, 1}, 2, 1));
  check(predict(&y, state));
  check(systole_array_item(&value, y));
  printf("sin(1) is about %.3f\n", value);

  check(systole_scope_end());
  systole_function_free(step);
  systole_function_free(plain_step);
  systole_function_free(gradient);
  systole_function_free(plain_loss);
  return 0;
}
