// Atoms are isl's parameters, which it lines up by itself. Its functions take null for an error,
// and pass it on.
#include "lift/raise/integer_set.hpp"

#include <isl/aff.h>
#include <isl/id.h>
#include <isl/ilp.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

#include <bit>
#include <limits>

namespace systole::detail::lift {
namespace {

constexpr const char *kFirstCopy = "x", *kSecondCopy = "y";

isl_id* id_of(isl_ctx* context, Term atom, bool is_second) {
  return isl_id_alloc(context, is_second ? kSecondCopy : kFirstCopy, const_cast<TermNode*>(atom));
}

/// It is `unknown` if the value is infinite, or could not be found.
std::int64_t saturated(isl_val* value, std::int64_t unknown) {
  using Limits = std::numeric_limits<std::int64_t>;
  const bool fits = isl_val_is_int(value) == isl_bool_true &&
                    isl_val_cmp_si(value, Limits::min()) > 0 &&
                    isl_val_cmp_si(value, Limits::max()) < 0;
  const std::int64_t number = fits ? isl_val_get_num_si(value) : unknown;
  isl_val_free(value);
  return number;
}

/// Numbers that tell these two forms from any others.
std::vector<std::int64_t> key_of(const AffineForm& first, const AffineForm& second) {
  std::vector<std::int64_t> key{first.constant, second.constant, std::ssize(first.factors)};
  for (const AffineForm* form : {&first, &second}) {
    for (const auto& [atom, factor] : form->factors)
      key.insert(key.end(), {std::bit_cast<std::int64_t>(atom), factor});
  }
  return key;
}

}  // namespace

enum class SetSpace::Request : std::uint8_t {
  all,
  none,
  nonnegative,
  zero,
  multiple,
  both,
  either,
  difference,
  as_second,
  without_second,
};

struct IntegerSet::Answer {
  std::int64_t number;
  std::shared_ptr<isl_set> set;
  std::optional<bool> is_empty = std::nullopt;
  std::map<std::vector<std::int64_t>, Interval> bounds = {};
};

struct SetSpace::Expression {
  static isl_aff* of(const SetSpace& owner, const AffineForm& first, const AffineForm& second) {
    isl_ctx* context = owner.context_.get();
    std::vector<std::pair<isl_id*, std::int64_t>> parts;
    parts.reserve(first.factors.size() + second.factors.size());
    for (const auto& [atom, factor] : first.factors)
      parts.emplace_back(id_of(context, atom, false), factor);
    for (const auto& [atom, factor] : second.factors)
      parts.emplace_back(id_of(context, atom, owner.varies_(atom)), factor);
    isl_space* space = isl_space_set_alloc(context, 0, 0);
    for (const auto& [id, factor] : parts) space = isl_space_add_param_id(space, isl_id_copy(id));
    isl_aff* sum = isl_aff_zero_on_domain_space(isl_space_copy(space));
    for (const auto& [id, factor] : parts) {
      sum = isl_aff_add_coefficient_val(sum, isl_dim_param,
                                        isl_space_find_dim_by_id(space, isl_dim_param, id),
                                        isl_val_int_from_si(context, factor));
      isl_id_free(id);
    }
    isl_space_free(space);
    for (const std::int64_t constant : {first.constant, second.constant})
      sum = isl_aff_add_constant_val(sum, isl_val_int_from_si(context, constant));
    return sum;
  }
};

SetSpace::SetSpace(std::function<bool(Term)> varies)
    : varies_(std::move(varies)), context_(isl_ctx_alloc(), isl_ctx_free) {
  isl_options_set_on_error(context_.get(), ISL_ON_ERROR_CONTINUE);
}

void SetSpace::ask(FunctionRef<void()> question) {
  constexpr unsigned long kOperationsOfEasy = 5'000, kOperationsOfHard = 200'000;
  constexpr int kMostHard = 16;
  const auto is_answered = [&](unsigned long operations) {
    isl_ctx_set_max_operations(context_.get(), operations);
    isl_ctx_reset_operations(context_.get());
    isl_ctx_reset_error(context_.get());
    question();
    return isl_ctx_last_error(context_.get()) != isl_error_quota;
  };
  if (!is_answered(kOperationsOfEasy) && ++hard_questions_ <= kMostHard)
    is_answered(kOperationsOfHard);
}

IntegerSet SetSpace::made(Request request, std::vector<std::int64_t> operands,
                          FunctionRef<isl_set*()> make) {
  operands.push_back(static_cast<std::int64_t>(request));
  std::shared_ptr<IntegerSet::Answer>& answer = answers_[std::move(operands)];
  if (!answer) {
    answer =
        std::make_shared<IntegerSet::Answer>(IntegerSet::Answer{std::ssize(answers_), nullptr});
    ask([&] { answer->set = {make(), isl_set_free}; });
  }
  return {*this, *answer};
}

IntegerSet SetSpace::combined(Request request, const IntegerSet& a, const IntegerSet& b,
                              isl_set* (*how)(isl_set*, isl_set*)) {
  return made(request, {a.answer_->number, b.answer_->number},
              [&] { return how(a.copy(), b.copy()); });
}

IntegerSet SetSpace::all() {
  return made(Request::all, {},
              [&] { return isl_set_universe(isl_space_set_alloc(context_.get(), 0, 0)); });
}

IntegerSet SetSpace::none() {
  return made(Request::none, {},
              [&] { return isl_set_empty(isl_space_set_alloc(context_.get(), 0, 0)); });
}

IntegerSet SetSpace::nonnegative(const AffineForm& first, const AffineForm& second) {
  return made(Request::nonnegative, key_of(first, second), [&] {
    return isl_pw_aff_nonneg_set(isl_pw_aff_from_aff(Expression::of(*this, first, second)));
  });
}

IntegerSet SetSpace::zero(const AffineForm& first, const AffineForm& second) {
  return made(Request::zero, key_of(first, second), [&] {
    return isl_set_from_basic_set(isl_aff_zero_basic_set(Expression::of(*this, first, second)));
  });
}

IntegerSet SetSpace::multiple(const AffineForm& form, std::int64_t divisor) {
  return made(Request::multiple, key_of(form, {divisor}), [&] {
    isl_aff* rest = isl_aff_mod_val(Expression::of(*this, form, {}),
                                    isl_val_int_from_si(context_.get(), divisor));
    return isl_set_from_basic_set(isl_aff_zero_basic_set(rest));
  });
}

isl_set* IntegerSet::copy() const { return isl_set_copy(answer_->set.get()); }

IntegerSet IntegerSet::operator&(const IntegerSet& other) const {
  return space_->combined(SetSpace::Request::both, *this, other, isl_set_intersect);
}

IntegerSet IntegerSet::operator|(const IntegerSet& other) const {
  return space_->combined(SetSpace::Request::either, *this, other, isl_set_union);
}

IntegerSet IntegerSet::operator-(const IntegerSet& other) const {
  return space_->combined(SetSpace::Request::difference, *this, other, isl_set_subtract);
}

bool IntegerSet::is_surely_empty() const {
  if (!answer_->is_empty)
    space_->ask([&] { answer_->is_empty = isl_set_is_empty(answer_->set.get()) == isl_bool_true; });
  return answer_->is_empty == true;
}

int IntegerSet::pieces() const { return isl_set_n_basic_set(answer_->set.get()); }

Interval IntegerSet::bounds(const AffineForm& form) const {
  using Limits = std::numeric_limits<std::int64_t>;
  if (is_surely_empty()) return {0, -1};
  const auto entry = answer_->bounds.try_emplace(key_of(form, {}));
  Interval& found = entry.first->second;
  if (!entry.second) return found;
  space_->ask([&] {
    isl_aff* value = SetSpace::Expression::of(*space_, form, {});
    found = {saturated(isl_set_min_val(answer_->set.get(), value), Limits::min()),
             saturated(isl_set_max_val(answer_->set.get(), value), Limits::max())};
    isl_aff_free(value);
  });
  return found;
}

IntegerSet IntegerSet::as_second() const {
  return space_->made(SetSpace::Request::as_second, {answer_->number}, [&] {
    isl_set* set = copy();
    for (int i = 0; i < isl_set_dim(set, isl_dim_param); ++i) {
      isl_id* id = isl_set_get_dim_id(set, isl_dim_param, i);
      const auto* atom = static_cast<Term>(isl_id_get_user(id));
      isl_id_free(id);
      if (space_->varies_(atom))
        set = isl_set_set_dim_id(set, isl_dim_param, i, id_of(isl_set_get_ctx(set), atom, true));
    }
    return set;
  });
}

IntegerSet IntegerSet::without_second() const {
  return space_->made(SetSpace::Request::without_second, {answer_->number}, [&] {
    isl_set* set = copy();
    for (int i = isl_set_dim(set, isl_dim_param) - 1; i >= 0 && set != nullptr; --i) {
      if (std::string_view(isl_set_get_dim_name(set, isl_dim_param, i)) == kSecondCopy)
        set = isl_set_project_out(set, isl_dim_param, i, 1);
    }
    return set;
  });
}

}  // namespace systole::detail::lift
