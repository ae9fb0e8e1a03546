// Facts in a file, so that what one user saw can be looked at anywhere, and kept as a test.
#pragma once

#include <string>
#include <string_view>

#include "facts/facts.hpp"

namespace dovetail {

/// Raised when a field changes its meaning. A field that is added only needs a default.
inline constexpr int kSnapshotVersion = 1;

/// JSON, without the fields that have their default.
std::string save_facts(Facts facts);

/// Throws an error that names the file and the faulty field.
Facts load_facts(std::string_view contents, const std::string& file);

/// Numbers every name by its kind: user1, node7. The plan stays the same.
void anonymise(Facts& facts);

}  // namespace dovetail
