// <complex.h> for lifted code, and the routines that Clang calls for * and /. Branch cuts and
// signed zeros are C's. Both sides of a branch are computed, so few of C's rules for infinite
// arguments are worth their cost: where one is left out, a part of the result is NaN.
#include <complex.h>
#include <math.h>

typedef double _Complex Complex;

static const double kHalfPi = 1.57079632679489661923;
static const double kLogOfTwo = 0.69314718055994530942;
/// From here on, a sum of two parts or a modulus may overflow.
static const double kHuge = 0x1p1021;
static const double kExcess = 350;

static Complex make(double x, double y) { return __builtin_complex(x, y); }
static double re(Complex z) { return __real__ z; }
static double im(Complex z) { return __imag__ z; }

/// The reflection in the diagonal, which turns an odd circular function into its hyperbolic twin.
static Complex swap(Complex z) { return make(im(z), re(z)); }

static double sign_of(double x) { return copysign(1, x); }

/// Unlike fabs it has a slope at zero, which derivatives on the axes need.
static double size_of(double x) { return sign_of(x) * x; }

static int is_huge(Complex z) { return fabs(re(z)) > kHuge || fabs(im(z)) > kHuge; }

// A quotient is Smith's: the divisor's smaller part is taken relative to its larger one.
#define SYSTOLE_ARITHMETIC(Float, suffix, mode)                                     \
  Float _Complex __mul##mode##3(Float a, Float b, Float c, Float d) {               \
    return __builtin_complex(a * c - b * d, a * d + b * c);                         \
  }                                                                                 \
  Float _Complex __div##mode##3(Float a, Float b, Float c, Float d) {               \
    const int turned = fabs##suffix(c) < fabs##suffix(d);                           \
    const Float larger = turned ? d : c, smaller = turned ? -c : d;                 \
    const Float x = turned ? b : a, y = turned ? -a : b;                            \
    const Float ratio = larger == 0 ? smaller : smaller / larger;                   \
    const Float divisor = larger == 0 ? larger : larger + smaller * ratio;          \
    return __builtin_complex((x + y * ratio) / divisor, (y - x * ratio) / divisor); \
  }

SYSTOLE_ARITHMETIC(double, , dc)
SYSTOLE_ARITHMETIC(float, f, sc)

Complex cproj(Complex z) {
  const int infinite = fabs(re(z)) == HUGE_VAL || fabs(im(z)) == HUGE_VAL;
  return infinite ? make(HUGE_VAL, copysign(0, im(z))) : z;
}

/// What is taken off x before an exponential that would overflow though the result need not.
static double excess(double x) { return x > 2 * kExcess ? kExcess : 0; }

/// (x cos angle, y sin angle), times the exponential of an excess.
static Complex turn(double x, double y, double angle, double taken) {
  const double factor = taken == 0 ? 1 : exp(kExcess);
  const double imag = y * sin(angle) * factor;
  return make(x * cos(angle) * factor, imag != imag && angle == 0 ? sign_of(y) * angle : imag);
}

Complex cexp(Complex z) {
  const double taken = excess(re(z));
  const double size = exp(re(z) - taken);
  return turn(size, size, im(z), taken);
}

Complex csinh(Complex z) {
  const double taken = excess(fabs(re(z)));
  const double x = size_of(re(z)) - taken;
  return turn(sign_of(re(z)) * sinh(x), cosh(x), im(z), taken);
}

Complex ccosh(Complex z) {
  const double taken = excess(fabs(re(z)));
  const double x = size_of(re(z)) - taken;
  return turn(cosh(x), sign_of(re(z)) * sinh(x), im(z), taken);
}

Complex ctanh(Complex z) {
  const double tangent = tan(im(z));
  const double secant_squared = 1 + tangent * tangent;
  if (fabs(re(z)) > 20)
    return make(sign_of(re(z)), 4 * tangent / secant_squared * exp(-2 * fabs(re(z))));
  const double sine = sinh(re(z));
  const double divisor = 1 + secant_squared * sine * sine;
  return make(secant_squared * sqrt(1 + sine * sine) * sine / divisor, tangent / divisor);
}

Complex clog(Complex z) {
  const double x = re(z), y = im(z);
  const int huge = is_huge(z);
  const double scale = huge ? 0.5 : 1;
  const double modulus = hypot(scale * x, scale * y);
  if (modulus > 0.75 && modulus < 2) {
    const int turned = fabs(x) < fabs(y);
    const double larger = turned ? y : x, smaller = turned ? x : y;
    return make(0.5 * log1p((larger - 1) * (larger + 1) + smaller * smaller), atan2(y, x));
  }
  return make(log(modulus) + (huge ? kLogOfTwo : 0), atan2(y, x));
}

Complex csqrt(Complex z) {
  const double y = im(z);
  if (fabs(y) == HUGE_VAL) return make(HUGE_VAL, y);
  const int huge = is_huge(z);
  const double scale = huge ? 0.25 : 1;
  const double x = scale * size_of(re(z));
  const double larger = (huge ? 2 : 1) * sqrt(0.5 * (x + hypot(x, scale * y)));
  const double smaller = larger == 0 ? y : 0.5 * y / larger;
  return sign_of(re(z)) > 0 ? make(larger, smaller) : make(size_of(smaller), sign_of(y) * larger);
}

Complex cpow(Complex z, Complex exponent) {
  if (re(z) == 0 && im(z) == 0 && re(exponent) > 0) return make(0, 0);
  const Complex logarithm = clog(z);
  return cexp(__muldc3(re(exponent), im(exponent), re(logarithm), im(logarithm)));
}

// The next three follow Kahan, "Branch cuts for complex elementary functions" (1987).
// They need an argument whose modulus is finite.

Complex casin(Complex z) {
  const Complex below = csqrt(make(1 - re(z), -im(z))), above = csqrt(make(1 + re(z), im(z)));
  return make(atan2(re(z), re(below) * re(above) - im(below) * im(above)),
              asinh(re(below) * im(above) - im(below) * re(above)));
}

Complex cacos(Complex z) {
  const Complex below = csqrt(make(1 - re(z), -im(z))), above = csqrt(make(1 + re(z), im(z)));
  return make(2 * atan2(re(below), re(above)),
              asinh(re(above) * im(below) - im(above) * re(below)));
}

Complex cacosh(Complex z) {
  const Complex below = csqrt(make(re(z) - 1, im(z))), above = csqrt(make(re(z) + 1, im(z)));
  return make(asinh(re(below) * re(above) + im(below) * im(above)),
              2 * atan2(im(below), re(above)));
}

Complex catanh(Complex z) {
  const double x = size_of(re(z)), y = im(z);
  if (x > 1e9 || fabs(y) > 1e9) {
    const Complex inverse = __divdc3(1, 0, x, y);
    return make(sign_of(re(z)) * size_of(re(inverse)), sign_of(y) * kHalfPi + im(inverse));
  }
  const double to_pole = (1 - x) * (1 - x) + y * y;
  // Right beside the pole, that square underflows.
  const double real = to_pole < 1e-200 ? -0.5 * log(0.5 * fabs(y)) : 0.25 * log1p(4 * x / to_pole);
  return make(sign_of(re(z)) * real, 0.5 * atan2(2 * y, (1 - x) * (1 + x) - y * y));
}

Complex csin(Complex z) { return swap(csinh(swap(z))); }
Complex ccos(Complex z) { return ccosh(make(-im(z), re(z))); }
Complex ctan(Complex z) { return swap(ctanh(swap(z))); }
Complex casinh(Complex z) { return swap(casin(swap(z))); }
Complex catan(Complex z) { return swap(catanh(swap(z))); }

#define SYSTOLE_POLAR(Float, suffix)                                                     \
  Float cabs##suffix(Float _Complex z) { return hypot##suffix(__real__ z, __imag__ z); } \
  Float carg##suffix(Float _Complex z) { return atan2##suffix(__imag__ z, __real__ z); }

SYSTOLE_POLAR(double, )
SYSTOLE_POLAR(float, f)
SYSTOLE_POLAR(long double, l)

#define SYSTOLE_BY_WAY_OF_DOUBLE(name)                         \
  float _Complex name##f(float _Complex z) { return name(z); } \
  long double _Complex name##l(long double _Complex z) { return name(z); }

SYSTOLE_BY_WAY_OF_DOUBLE(cproj)
SYSTOLE_BY_WAY_OF_DOUBLE(cexp)
SYSTOLE_BY_WAY_OF_DOUBLE(clog)
SYSTOLE_BY_WAY_OF_DOUBLE(csqrt)
SYSTOLE_BY_WAY_OF_DOUBLE(csin)
SYSTOLE_BY_WAY_OF_DOUBLE(ccos)
SYSTOLE_BY_WAY_OF_DOUBLE(ctan)
SYSTOLE_BY_WAY_OF_DOUBLE(csinh)
SYSTOLE_BY_WAY_OF_DOUBLE(ccosh)
SYSTOLE_BY_WAY_OF_DOUBLE(ctanh)
SYSTOLE_BY_WAY_OF_DOUBLE(casin)
SYSTOLE_BY_WAY_OF_DOUBLE(cacos)
SYSTOLE_BY_WAY_OF_DOUBLE(catan)
SYSTOLE_BY_WAY_OF_DOUBLE(casinh)
SYSTOLE_BY_WAY_OF_DOUBLE(cacosh)
SYSTOLE_BY_WAY_OF_DOUBLE(catanh)

float _Complex cpowf(float _Complex z, float _Complex exponent) { return cpow(z, exponent); }
long double _Complex cpowl(long double _Complex z, long double _Complex exponent) {
  return cpow(z, exponent);
}
