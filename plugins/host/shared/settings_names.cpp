#include "host/shared/settings_names.hpp"

#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "classes/known_names.hpp"
#include "config/file.hpp"
#include "host/slurm/boundary.hpp"
#include "host/slurm/handles.hpp"
#include "host/slurm/log.hpp"

namespace dovetail::host {
namespace {

struct LookedUp {
  // These three belong to look_up_names().
  std::string path = std::string(view(slurm_conf.state_save_location)) + "/dovetail_names";
  std::string saved;
  std::set<std::string> complaints;

  std::mutex mutex;  // guards the rest, which look_up_names() may also read without it
  KnownNames names;
  std::shared_ptr<const Settings> source;
  std::shared_ptr<const Membership> membership;

  LookedUp() {
    guarded("reading the last known names",
            [&] { names = KnownNames(from_disk(path).value_or("")); });
    saved = names.to_text();
  }
};

LookedUp& looked_up() {
  static auto* const instance = new LookedUp;
  return *instance;
}

}  // namespace

void look_up_names(const Settings& in_force, const Settings& candidate) {
  LookedUp& known = looked_up();
  const Directory live = system_directory();
  KnownNames fresh;
  const Directory learning = fresh.learning_from(live, known.names);
  std::set<std::string> complaints;
  for (const Settings* site : {&in_force, &candidate}) {
    const Membership members(site->classes, site->soft_limits, learning);
    for (const std::string& name : members.unknown_names())
      complaints.insert("dovetail.conf names the unknown " + name);
  }
  if (!fresh.gone_missing().empty()) {
    complaints.insert("the directory no longer knows " + fresh.gone_missing().front() +
                      "; its last answers stay in force");
  }
  for (const std::string& complaint : complaints) {
    if (!known.complaints.contains(complaint)) log_error(complaint);
  }
  known.complaints = std::move(complaints);

  const std::string text = fresh.to_text();
  {
    const std::scoped_lock lock(known.mutex);
    std::swap(known.names, fresh);
    known.source = nullptr;
  }
  guarded("keeping the last known names", [&] {
    if (text != known.saved) save_file(known.path, text, kOwnerOnly);
    known.saved = text;
  });
}

std::shared_ptr<const Membership> membership_under(const std::shared_ptr<const Settings>& site) {
  LookedUp& known = looked_up();
  const std::scoped_lock lock(known.mutex);
  if (known.source == site) return known.membership;
  known.membership =
      std::make_shared<const Membership>(site->classes, site->soft_limits, known.names.directory());
  known.source = site;
  return known.membership;
}

}  // namespace dovetail::host
