// Sets of values of atoms, bounded by affine constraints. isl answers the questions about them
// exactly. Where that would take too long, each gives the answer that proves nothing.
//
// A nest asks the same questions many times over, so each is put to isl once.
//
// A set may speak of two instances of a statement. Each atom then has a second copy.
#pragma once

#include <functional>
#include <memory>

#include "lift/raise/affine_form.hpp"
#include "systole/detail/function_ref.hpp"

struct isl_ctx;
struct isl_set;

namespace systole::detail::lift {

class SetSpace;

class IntegerSet {
 public:
  IntegerSet operator&(const IntegerSet& other) const;
  IntegerSet operator|(const IntegerSet& other) const;
  IntegerSet operator-(const IntegerSet& other) const;

  bool is_surely_empty() const;
  /// How many convex sets it is the union of.
  int pieces() const;
  /// Of the form's values.
  Interval bounds(const AffineForm& form) const;

  /// The same constraints on the second copies of the atoms that vary.
  IntegerSet as_second() const;
  /// The values of the first copies for which there are any of the second.
  IntegerSet without_second() const;

 private:
  friend class SetSpace;
  struct Answer;
  IntegerSet(SetSpace& space, Answer& answer) : space_(&space), answer_(&answer) {}
  isl_set* copy() const;

  SetSpace* space_;
  Answer* answer_;
};

/// It must outlive its sets.
class SetSpace {
 public:
  /// An atom that does not `vary` is the same in both instances.
  explicit SetSpace(std::function<bool(Term)> varies = [](Term) { return false; });

  IntegerSet all();
  IntegerSet none();
  /// Where the sum is at least 0, and where it is 0. The atoms of `second` are second copies.
  IntegerSet nonnegative(const AffineForm& first, const AffineForm& second = {});
  IntegerSet zero(const AffineForm& first, const AffineForm& second = {});
  /// Where the form is a multiple of the divisor.
  IntegerSet multiple(const AffineForm& form, std::int64_t divisor);

 private:
  friend class IntegerSet;
  struct Expression;

  /// A question may take a fixed amount of work, and a limited number may take far more. The hard
  /// ones are put twice.
  void ask(FunctionRef<void()> question);

  enum class Request : std::uint8_t;
  /// `make` runs only if no set has been made by this request with these operands.
  IntegerSet made(Request request, std::vector<std::int64_t> operands,
                  FunctionRef<isl_set*()> make);
  IntegerSet combined(Request request, const IntegerSet& a, const IntegerSet& b,
                      isl_set* (*how)(isl_set*, isl_set*));

  std::function<bool(Term)> varies_;
  std::shared_ptr<isl_ctx> context_;
  std::map<std::vector<std::int64_t>, std::shared_ptr<IntegerSet::Answer>> answers_;
  int hard_questions_ = 0;
};

}  // namespace systole::detail::lift
