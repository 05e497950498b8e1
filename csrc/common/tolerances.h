/* The tolerances that the kernels share. Each is a share of the size of the numbers at hand, and
 * each allows for more arithmetic than the one before it. */
#ifndef RANDSET_TOLERANCES_H
#define RANDSET_TOLERANCES_H

/* One operation: the unit roundoff. */
#define ROUNDING 0x1p-53
/* A short dot product. Sets that are no further apart than this touch. */
#define DOT_ERROR (8 * ROUNDING)
/* A sum whose terms were themselves computed. */
#define SUM_ERROR (64 * ROUNDING)
/* A sum of terms that have been through a change of basis. Below this it has cancelled to zero. */
#define CANCELLATION 1e-13
/* A whole run of the simplex method. An edge that gains less is level. */
#define SIMPLEX_ERROR 1e-12
/* The smallest feature of a set that is resolved: a few times the error of finding it. */
#define RESOLUTION 4e-12
/* A smaller pivot may be nothing but error, so its row is taken for parallel. */
#define PIVOT_TOLERANCE 1e-11
/* A length or slope above this has a direction that none of those errors can turn. */
#define SIGNIFICANT 1e-9
/* What those errors can grow to where rows meet at a small angle. */
#define ILL_CONDITIONED 1e-7
/* For shortcuts, where to be too careful costs only time. */
#define SAFETY_MARGIN 1e-6

/* Absolute floors that keep a divisor off zero. The second can be cubed without underflow. */
#define TINY_DIVISOR 1e-280
#define TINY_FACTOR 1e-100

#endif
