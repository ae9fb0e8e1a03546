#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "classes/membership.hpp"

namespace dovetail {

/// What the directory last said about the users and groups in dovetail.conf. A directory service
/// that is away often answers "no such name", so a name that goes missing keeps its last answer.
class KnownNames {
 public:
  KnownNames() = default;
  /// From what to_text() gave. Lines that cannot be read are passed over.
  explicit KnownNames(std::string_view text);

  [[nodiscard]] std::string to_text() const;

  /// Answers from memory, for as long as this object lives.
  [[nodiscard]] Directory directory() const;

  /// Asks `live`, or else `earlier`, and keeps the answers. All three must outlive the result.
  Directory learning_from(const Directory& live, const KnownNames& earlier);

  /// The users and groups whose answers came from `earlier`.
  [[nodiscard]] const std::vector<std::string>& gone_missing() const { return gone_missing_; }

 private:
  std::map<std::string, std::uint32_t> users_;
  std::map<std::string, Directory::Group> groups_;
  std::vector<std::string> gone_missing_;
};

}  // namespace dovetail
