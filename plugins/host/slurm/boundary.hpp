// Slurm is C: an exception that reached it would end the controller. Every entry point, callback
// and thread therefore runs its body through guarded().
#pragma once

#include <exception>
#include <string_view>
#include <type_traits>
#include <utility>

#include "host/slurm/log.hpp"

namespace dovetail::host {

// Runs `body`. If it throws, logs the cause under `name` and returns false.
template <typename Body>
bool guarded(std::string_view name, Body&& body) noexcept {
  try {
    std::forward<Body>(body)();
    return true;
  } catch (const std::exception& failure) {
    log_failure(name, failure.what());
  } catch (...) {
    log_failure(name, "unknown exception");
  }
  return false;
}

// Returns what `body` returns. If it throws, logs the cause under `name` and returns `fallback`.
template <typename Body, typename Result = std::invoke_result_t<Body>>
Result guarded(std::string_view name, std::type_identity_t<Result> fallback, Body&& body) noexcept {
  guarded(name, [&] { fallback = std::forward<Body>(body)(); });
  return fallback;
}

}  // namespace dovetail::host
