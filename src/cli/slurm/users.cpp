#include <grp.h>
#include <pwd.h>

#include "cli/slurm/reading.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): the command has one thread.
namespace dovetail::cli::slurm {

std::string user_name(std::uint32_t uid) {
  const passwd* entry = getpwuid(uid);
  return entry != nullptr ? entry->pw_name : std::to_string(uid);
}

Names groups_among(std::uint32_t uid, const Names& groups) {
  const passwd* entry = groups.empty() ? nullptr : getpwuid(uid);
  if (entry == nullptr) return {};
  int count = 0;
  getgrouplist(entry->pw_name, entry->pw_gid, nullptr, &count);
  std::vector<gid_t> ids(static_cast<std::size_t>(count));
  if (getgrouplist(entry->pw_name, entry->pw_gid, ids.data(), &count) < 0) return {};
  Names found;
  for (const std::string& name : groups) {
    const group* known = getgrnam(name.c_str());
    if (known != nullptr && std::ranges::count(ids, known->gr_gid) > 0) found.push_back(name);
  }
  return found;
}

}  // namespace dovetail::cli::slurm
// NOLINTEND(concurrency-mt-unsafe)
