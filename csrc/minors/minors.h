/* The sum of |det| over every p rows of an n x p matrix: the Jacobian (3.5) of Hannig (2013).
 * A matrix is stored as its p columns, one after another. */
#ifndef RANDSET_MINORS_H
#define RANDSET_MINORS_H

#include <stdint.h>

/* Doubles of workspace that the two sums need. */
int64_t minors_workspace(int64_t n, int64_t p);

/* The logarithm of the exact sum, in O(n^(p-1) log n); -inf if the rank is below p. */
double log_minor_sum(const double *columns, int64_t n, int64_t p, double *work);

/* `repeats` logarithms of unbiased estimates of the sum, each from p uniforms, in O(n p^2) each. */
void log_minor_estimates(const double *columns, int64_t n, int64_t p, const double *uniforms,
                         int64_t repeats, double *work, double *out);

/* Doubles of workspace for `null_basis`, if A has `above` bands above its diagonal. */
int64_t null_basis_workspace(int64_t n, int64_t p, int64_t above);

/* A basis of the null space of [A | B], where row i of the n x n matrix A has bands[b * n + i] in
 * column i + b - below, and B has p columns. `basis` gets the first n rows of that basis.
 * Returns the log of the factor c for which the minor of [A | B] without the columns I of A is
 * c |det basis[I]|; with p = 0 that is log |det A|. */
double null_basis(const double *bands, int64_t width, int64_t below, const double *border,
                  int64_t n, int64_t p, double *work, double *basis);

#endif
