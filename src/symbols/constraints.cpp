#include "symbols/constraints.h"

#include <algorithm>
#include <initializer_list>

namespace tally {
namespace {

struct MalformedSymbol {};

// Follows the grammar of the Itanium C++ ABI, only to find where each part ends. The parts of the
// symbol's own name are copied; what is nested in them is skipped, and then copied or replaced.
class ConstraintRemover {
public:
  explicit ConstraintRemover(std::string_view symbol) : symbol_(symbol) {}

  std::string simplified() {
    expect("_Z");
    const bool is_thunk = is_at_any({"Th", "Tv"});
    if (is_thunk) {
      if (skip("Tv")) skip_past('_');
      skip_past('_');
    }
    name();
    return output_.append(symbol_.substr(copied_, at_ - copied_)).append(is_thunk ? "vv" : "");
  }

private:
  using Rule = void (ConstraintRemover::*)();
  using Self = ConstraintRemover;

  char next(size_t ahead = 0) const {
    return at_ + ahead < symbol_.size() ? symbol_[at_ + ahead] : '\0';
  }
  bool is_at_digit(size_t ahead = 0) const { return next(ahead) >= '0' && next(ahead) <= '9'; }
  bool is_at_letter() const { return next() >= 'a' && next() <= 'z'; }
  bool is_at_any(std::initializer_list<std::string_view> codes) const {
    return std::ranges::any_of(codes, [&](auto code) { return rest().starts_with(code); });
  }
  std::string_view rest() const { return symbol_.substr(at_); }
  void advance(size_t size) {
    if (size > rest().size()) throw MalformedSymbol();
    at_ += size;
  }
  bool skip(std::string_view code) {
    const bool is_there = rest().starts_with(code);
    if (is_there) at_ += code.size();
    return is_there;
  }
  bool skip_any(std::initializer_list<std::string_view> codes) {
    return std::ranges::any_of(codes, [&](auto code) { return skip(code); });
  }
  void expect(std::string_view code) {
    if (!skip(code)) throw MalformedSymbol();
  }
  void skip_past(char end) {
    advance(rest().find(end));
    advance(1);
  }

  // Every cycle of the grammar passes through here.
  void nested(Rule rule) {
    constexpr int deepest = 512;
    if (++depth_ > deepest) throw MalformedSymbol();
    (this->*rule)();
    --depth_;
  }
  void each_until(std::string_view end, Rule rule) {
    while (!skip(end)) nested(rule);
  }
  void replace_since(size_t start, std::string_view replacement) {
    if (depth_ > 0) return;
    output_.append(symbol_.substr(copied_, start - copied_)).append(replacement);
    copied_ = at_;
  }
  // Whatever is gone shifts the numbers of all later back references.
  void replace_if_constrained(size_t start, std::string_view replacement) {
    if (has_constraint_ || copied_ > 0) replace_since(start, replacement);
  }

  void name() {
    if (skip("N")) {
      const size_t start = at_;
      if (skip("H")) replace_since(start, "");  // marks an explicit object parameter
      while (skip_any({"r", "V", "K", "R", "O"})) continue;
      while (!skip("E")) name_part();
    } else if (next() == 'Z') {
      local_name();
    } else {
      skip("St");
      name_part();
      optional_arguments();
    }
  }

  void local_name() {
    size_t functions = 0;
    while (skip("Z")) ++functions;
    name();
    for (; functions > 0; --functions) {
      const size_t start = at_;
      signature();
      if (at_ > start + 1) replace_since(start, "vvE");
      if (skip("d")) skip_past('_');  // in a default argument
      if (next() == 'Z') throw MalformedSymbol();
      if (!skip("s")) name();
      if (next() == '_' && is_at_digit(1)) {
        advance(2);
      } else if (next() == '_' && next(1) == '_' && is_at_digit(2)) {
        advance(2);
        skip_past('_');
      }
    }
  }

  void name_part() {
    const size_t start = at_;
    if (skip("F")) replace_since(start, "");  // marks a constrained friend
    skip("L");
    if (next() == 'I') {
      optional_arguments();
    } else if (skip("S")) {
      if (is_at_letter()) return advance(1);
      skip_past('_');
    } else if (skip_any({"T", "Ut"})) {
      if (skip("L")) skip_past('_');  // the level of a template parameter
      skip_past('_');
    } else if (skip("Ul")) {
      signature();
      replace_since(start, "UlvE");
      skip_past('_');
    } else if (skip_any({"Dt", "DT", "DC"})) {
      each_until("E", &Self::expression);
    } else if (skip_any({"CI1", "CI2"})) {
      nested(&Self::type);
      replace_if_constrained(start, "C1");
    } else if (skip("cv")) {
      nested(&Self::type);
      replace_if_constrained(start, "cv3...");
    } else if (skip_any({"li", "WP", "W", "B"}) || is_at_digit()) {
      identifier();
    } else if (!skip("M")) {
      if (!is_at_letter() && !is_at_any({"C", "D"})) throw MalformedSymbol();
      advance(2);  // an operator, constructor or destructor
    }
    while (skip("B")) identifier();
  }

  void identifier() {
    size_t size = 0;
    for (; is_at_digit() && size < symbol_.size(); ++at_) size = size * 10 + (next() - '0');
    if (size == 0) throw MalformedSymbol();
    advance(size);
  }

  // The parameters of a function or lambda, and the "E" after them.
  void signature() { each_until("E", &Self::argument); }

  void optional_arguments() {
    const size_t start = at_;
    if (!skip("I")) return;
    each_until("E", &Self::argument);
    replace_if_constrained(start, "I3...E");
  }

  // An argument, or one of the declarations and requirements that stand among them.
  void argument() {
    has_constraint_ = has_constraint_ || is_at_any({"Q", "Ty", "Tk", "Tn", "Tt", "Tp"});
    if (skip_any({"Ty", "Tp"})) return;
    if (skip("Tk")) return name();
    if (skip_any({"J", "Tt"})) return each_until("E", &Self::argument);
    if (skip("X")) return each_until("E", &Self::expression);
    if (skip("Q") || next() == 'L') return expression();
    skip("Tn");
    type();
  }

  void type() {
    while (skip_any({"r", "V", "K", "P", "R", "O", "C", "G", "Dp", "Do", "Dx", "Ts", "Tu", "Te"}))
      continue;
    if (skip("F")) {
      skip("Y");
      while (!skip_any({"E", "RE", "OE"})) nested(&Self::type);
    } else if (skip_any({"A", "Dv"})) {
      size();
      nested(&Self::type);
    } else if (skip_any({"DB", "DU"})) {
      size();
    } else if (skip("DF")) {
      while (is_at_digit()) advance(1);
      advance(1);
    } else if (skip("M")) {
      nested(&Self::type);
      nested(&Self::type);
    } else if (skip("DO")) {
      each_until("E", &Self::expression);
      nested(&Self::type);
    } else if (skip_any({"Dk", "DK"})) {
      has_constraint_ = true;
      name();
    } else if (next() == 'U' && is_at_digit(1)) {
      advance(1);
      name();
      nested(&Self::type);
    } else if (!skip("u") && is_at_letter()) {
      advance(1);
    } else if (next() == 'D' && !is_at_any({"Dt", "DT"})) {
      advance(2);
    } else {
      name();
    }
  }

  void size() {
    if (is_at_digit()) return skip_past('_');
    each_until("_", &Self::expression);
  }

  void expression() {
    skip("gs");
    if (skip("L_Z")) {
      name();
      signature();
    } else if (skip("L")) {
      nested(&Self::type);
      skip_past('E');
    } else if (skip_any({"on", "dn"}) || is_at_digit() || next() == 'T') {
      name();
    } else if (skip("sr")) {
      dependent_name();
    } else if (skip_any({"fpT", "tr"})) {
      return;
    } else if (skip("fp") || (is_at_any({"fL"}) && is_at_digit(2))) {
      skip_past('_');
    } else if (skip_any({"rq", "rQ"})) {
      if (symbol_[at_ - 1] == 'Q') each_until("_", &Self::type);
      each_until("E", &Self::requirement);
    } else if (skip_any({"ti", "st", "at"})) {
      nested(&Self::type);
    } else if (skip_any({"cv", "dc", "sc", "cc", "rc"})) {
      nested(&Self::type);
      if (skip("_")) return each_until("E", &Self::expression);
      nested(&Self::expression);
    } else if (skip_any({"nw", "na"})) {
      each_until("_", &Self::expression);
      nested(&Self::type);
      skip_any({"pi", "il"});
      each_until("E", &Self::expression);
    } else if (skip("tl")) {
      nested(&Self::type);
      each_until("E", &Self::expression);
    } else if (skip_any({"cl", "cp", "il"})) {
      each_until("E", &Self::expression);
    } else if (skip("u")) {
      identifier();
      each_until("E", &Self::argument);
    } else if (skip("sP")) {
      each_until("E", &Self::argument);
    } else {
      for (int operands = operation(); operands > 0; --operands) nested(&Self::expression);
    }
  }

  // Returns how many operands follow.
  int operation() {
    if (skip_any({"pp_", "mm_", "pp", "mm", "ps", "ng", "ad", "de", "co", "nt",
                  "sz",  "az",  "te", "nx", "sZ", "sp", "tw", "dl", "da", "aw"})) {
      return 1;
    }
    if (skip_any({"qu", "dX"})) return 3;
    const bool folds_one = skip_any({"fl", "fr"});
    if (!folds_one) skip_any({"fL", "fR"});
    if (!is_at_letter()) throw MalformedSymbol();
    advance(2);
    return folds_one ? 1 : 2;
  }

  // Such as T::value. Compilers differ in whether an "E" ends scopes that are plain identifiers.
  void dependent_name() {
    if (!is_at_digit()) {
      nested(&Self::type);
      return nested(&Self::expression);
    }
    while (is_at_digit()) name();
    if (is_at_any({"Eon", "Edn"}) || (next() == 'E' && is_at_digit(1))) {
      advance(1);
      nested(&Self::expression);
    }
  }

  void requirement() {
    if (skip("T")) return type();
    if (!skip("Q")) expect("X");
    expression();
    skip("N");
    if (skip("R")) name();
  }

  std::string_view symbol_;
  size_t at_ = 0;
  size_t copied_ = 0;  // the output stands for the symbol up to here
  std::string output_;
  int depth_ = 0;
  bool has_constraint_ = false;
};

}  // namespace

std::optional<std::string> without_constraints(std::string_view symbol) {
  try {
    return ConstraintRemover(symbol).simplified();
  } catch (const MalformedSymbol&) {
    return std::nullopt;
  }
}

}  // namespace tally
