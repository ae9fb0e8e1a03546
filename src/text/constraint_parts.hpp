// What a --constraint says of a job's nodes together, beyond which nodes will do.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace dovetail {

/// Each part is a constraint of its own, for meets_constraint, and points into the text.
struct ConstraintParts {
  struct Count {
    std::string_view constraint;
    std::int32_t nodes = 0;
  };

  /// "[rack1|rack2]": all nodes meet the same one.
  std::vector<std::string_view> choices;
  /// "big*2" or "[big*2&small*1]".
  std::vector<Count> counts;
};

/// Nothing for any other use of brackets and counts, such as "[a*2|b*4]".
std::optional<ConstraintParts> constraint_parts(std::string_view constraint);

}  // namespace dovetail
