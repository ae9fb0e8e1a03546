#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace dovetail {

/// What `work` returns when it runs in a child process; nothing if it throws, crashes or takes too
/// long. It must take no lock that another thread may hold, except the C library's own.
std::optional<std::string> run_isolated(const std::function<std::string()>& work,
                                        std::chrono::seconds patience);

}  // namespace dovetail
