// Large functions that are called from many places, and recursions that repeat their calls.
#pragma once

namespace corpus {

double one_call(double x);
double calls_side_by_side(double x, double y);
double calls_on_branches(double x, int which);
double calls_in_turn(double x);
double nested_calls(double x, double y);
double calls_with_results_in_memory(double x, double y);
double calls_that_may_throw(double x, double y);
double calls_that_could_hang(double x, double y);
double calls_that_fail_in_turn(double x, double y);
double calls_with_a_shortcut(double x, double y);
double calls_that_allocate(double x, double y);
double copied_table(double x, int k);

double tree_price(int steps, double up, double strike);
/// A tree whose nodes take a root only where what they get is large enough.
double gated_tree(int steps, double x, double y);
double expanded_determinant(int n, const double* a);
double counted_leaves(int depth, double x);

}  // namespace corpus
