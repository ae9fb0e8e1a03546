#include "host/settings_check.hpp"

#include "host/settings_store.hpp"

namespace dovetail::host {

void reload_checked_settings() { reload_settings(); }

}  // namespace dovetail::host
