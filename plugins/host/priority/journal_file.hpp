// The journal in StateSaveLocation.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "priority/journal.hpp"

namespace dovetail::host::prio {

class JournalFile {
 public:
  // Reads the file, and logs any damage.
  explicit JournalFile(const std::string& folder);

  // As it was read: for use before the first add().
  const priority::Journal& recovered() const { return journal_; }

  // A number that changes whenever Slurm saves the usage. The time within that file would not do: a
  // charge often falls in the same second. Slurm cannot be saving under the association write lock.
  std::int64_t latest_save() const;

  // The time that Slurm wrote into that save, or 0.
  priority::Seconds usage_saved_at() const;

  // Needs the association write lock, so that the entry is written before Slurm can save its
  // effect. It does not wait for the disk.
  void add(priority::Entry entry);

  // Writes the file anew, without what is no longer needed. The caller holds none of Slurm's locks.
  void rewrite();

 private:
  void append(const std::string& bytes);
  void give_up(const std::string& cause);

  std::string path_;
  std::string usage_path_;
  std::mutex mutex_;  // guards the rest
  priority::Journal journal_;
  bool up_to_date_ = false;
  std::optional<std::string> added_during_rewrite_;
};

}  // namespace dovetail::host::prio
