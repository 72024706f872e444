// How a model reads columns, and what it calls its classes.
#pragma once
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/features.hpp"

namespace leanboost {

// All the categories of a factor or a categorical, used or not, in the order of their codes.
struct DeclaredLevels {
  std::vector<std::string> labels;
  uint8_t integer_bytes = 0;  // 0 unless they are integers
  bool is_signed = true;

  friend bool operator==(const DeclaredLevels&, const DeclaredLevels&) = default;
};

// How the training table was held. The model does not depend on it, and neither does its file, but
// other libraries read a factor by its codes and a sparse matrix by its stored cells.
struct Container {
  std::optional<bool> sparse;  // unset if that is not known
  // Missing values may lie beside absent zeros: in a sparse matrix, or in a dense table that the
  // model was also trained on.
  bool zeros_beside_missing = false;
  bool keeps_codes = false;  // an export numbers each factor's levels as the factor did
  std::map<uint32_t, DeclaredLevels> declared;  // by column, where the levels do not say it all

  friend bool operator==(const Container&, const Container&) = default;
};

// What an export must know of the training values. It is the same for every container.
struct SeenValues {
  bool infinity = false;  // as a float
  bool no_zeros = false;  // so a sparse matrix would have left no cell out; false if not known

  friend bool operator==(const SeenValues&, const SeenValues&) = default;
};

struct Schema {
  Features features;
  bool named = false;
  double missing = std::numeric_limits<double>::quiet_NaN();  // read as missing, as NaN is
  // The cells that a sparse matrix leaves out are missing, as XGBoost has it, rather than zero.
  bool absent_is_missing = false;
  // Format 1 read pandas' periods in Arrow data as their ordinals, rather than as times.
  bool periods_are_ordinals = false;
  // It learnt from plain numbers in another library, and does not say what they stood for.
  bool is_imported = false;
  // These two do not change how columns are read, and are not compared.
  Container container;
  SeenValues seen;

  friend bool operator==(const Schema& a, const Schema& b) {
    const bool same_marker =
        a.missing == b.missing || (std::isnan(a.missing) && std::isnan(b.missing));
    return a.named == b.named && same_marker && a.absent_is_missing == b.absent_is_missing &&
           a.periods_are_ordinals == b.periods_are_ordinals && a.is_imported == b.is_imported &&
           a.features == b.features;
  }
};

// NaN is the same as NaN.
inline bool same_number(double a, double b) { return a == b || (a != a && b != b); }

enum class LabelKind : uint8_t { boolean, integer, real, text };

// Class k's label as text ("false", "true", a number, or the user's own), and the type to give
// back.
struct Classes {
  LabelKind kind = LabelKind::integer;
  std::vector<std::string> labels;  // empty: the target is not a class

  friend bool operator==(const Classes&, const Classes&) = default;
};

// Whether the labels, if any, are 0, 1 and so on.
inline bool are_numbered(const Classes& classes) {
  for (size_t index = 0; index < classes.labels.size(); ++index) {
    if (classes.labels[index] != std::to_string(index)) return false;
  }
  return true;
}

}  // namespace leanboost
