#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/device_catalog.hpp"
#include "model/service_class.hpp"
#include "model/snapshot.hpp"

namespace dovetail {

/// Where names of users and groups are looked up.
struct Directory {
  struct Group {
    std::uint32_t id = 0;
    std::vector<std::string> members;
  };

  std::function<std::optional<std::uint32_t>(const std::string& name)> user;
  std::function<std::optional<Group>(const std::string& name)> group;
};

/// The machine's own. It may be slow, so never use it under slurmctld's locks.
Directory system_directory();

/// What decides which classes admit a job.
struct Applicant {
  std::uint32_t user = 0;
  std::uint32_t group = 0;
  /// Its own and those above it.
  std::span<const std::string> accounts = {};
  std::string_view qos = {};
  std::string_view partition = {};
};

/// dovetail.conf's classes and soft limits, with their names looked up.
class Membership {
 public:
  Membership() = default;
  Membership(std::vector<ServiceClass> classes, std::vector<SoftLimit> limits,
             const Directory& directory);

  [[nodiscard]] bool empty() const { return classes_.empty() && limits_.empty(); }
  /// The users and groups that the directory does not know.
  [[nodiscard]] const std::vector<std::string>& unknown_names() const { return unknown_; }

  /// The classes that admit the job, in the file's order. Enrolment chooses among them.
  [[nodiscard]] std::vector<std::int32_t> admitting(const Applicant& job) const;
  /// Fills the snapshot's classes and soft limits. `features` lie beside its nodes, with commas.
  void describe(Snapshot& snapshot, std::span<const std::string> features,
                const DeviceCatalog& catalog = {}) const;

 private:
  struct Members {
    std::set<std::uint32_t> users;
    std::set<std::uint32_t> groups;
  };

  std::optional<std::uint32_t> user_named(const std::string& name, const Directory& directory);

  std::vector<ServiceClass> classes_;
  std::vector<Members> members_;
  std::vector<SoftLimit> limits_;
  std::vector<std::string> unknown_;
};

}  // namespace dovetail
