#pragma once

#include <string>

#include "facts/facts.hpp"
#include "host/shared/state_file.hpp"
#include "plan/delays.hpp"
#include "plan/promises.hpp"

namespace dovetail::host {

/// What keeps a job from waiting for ever, from cycle to cycle and across restarts: its promise, or
/// under the other policies how far it has been pushed back. Use it without Slurm's locks.
class Protections {
 public:
  explicit Protections(const std::string& state_folder);

  /// Before the snapshot is built.
  void mark_overdue(Facts& facts, const Settings& settings);
  /// After apply_classes.
  void add_fallbacks(Snapshot& snapshot, const Facts& facts, const Settings& settings,
                     const NodeSet& silent);
  /// After every plan.
  void note_starts(const Plan& plan);
  /// After a complete plan, and before it is shown: a promise is saved before it is told. Returns
  /// whether other jobs are overdue now.
  bool note(const Snapshot& snapshot, const Plan& plan, const Settings& settings);
  /// What is not saved yet: the delays at most once a minute, unless `at_once`.
  void save(bool at_once);

 private:
  void save_promises();

  StateFile promises_file_;
  StateFile delays_file_;
  Promises promises_;
  Delays delays_;
  bool promises_are_saved_ = true;
  bool delays_are_saved_ = true;
};

}  // namespace dovetail::host
