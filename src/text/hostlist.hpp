// Host lists, by libslurm. A program that calls these links it; the plugins find it in slurmctld.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dovetail {

/// The most names that one expression may stand for, and the most nodes that a file may define.
inline constexpr std::size_t kMaxHosts = 1'000'000;

/// The names in an expression such as "login,r[1-2]n[01-16,20]", in Slurm's order. Throws
/// std::invalid_argument with the cause.
std::vector<std::string> expand_hostlist(std::string_view expression);

/// "a[1-3,7],b2", in the order given.
std::string compress_names(std::span<const std::string> names);

}  // namespace dovetail
