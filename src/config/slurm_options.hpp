// What becomes of the scheduling options in slurm.conf under Dovetail.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dovetail {

/// The keys whose values are lists of such options.
inline constexpr std::array<std::string_view, 5> kOptionKeys = {
    "SchedulerParameters", "PreemptParameters", "SelectTypeParameters", "TopologyParam",
    "SlurmctldParameters"};

/// Options that have no effect, for one reason.
struct OptionRemark {
  enum class Kind : std::uint8_t {
    /// The site loses nothing.
    needless,
    /// Slurm's own plugins would behave differently.
    unsupported,
    unknown,
    invalid,
  };

  Kind kind = Kind::needless;
  std::string_view reason;
  /// As they were written.
  std::vector<std::string> options;

  /// "ignored, since REASON: OPTION, OPTION".
  [[nodiscard]] std::string text() const;
};

/// Every option that gets no remark is honoured, by Dovetail or by Slurm itself.
std::vector<OptionRemark> remarks_on(std::string_view key, std::string_view value);

}  // namespace dovetail
