#pragma once

#include <cstdint>
#include <string>

namespace dovetail {

/// "22.05.8", from the number in a plugin.
inline std::string slurm_version_text(std::uint32_t version) {
  const std::uint32_t month = version >> 8U & 0xFFU;
  return std::to_string(version >> 16U) + (month < 10 ? ".0" : ".") + std::to_string(month) + "." +
         std::to_string(version & 0xFFU);
}

}  // namespace dovetail
