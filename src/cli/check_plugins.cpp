#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "cli/check.hpp"
#include "dovetail_config.h"
#include "text/words.hpp"

namespace dovetail::cli {
namespace {

namespace fs = std::filesystem;
using Level = Finding::Level;

struct Plugin {
  std::string_view kind;
  std::string_view key;
  std::string_view own_name;
  std::string_view stock_name;
};

constexpr std::array<Plugin, 3> kPlugins{{
    {"sched", "SchedulerType", "dovetail", "backfill"},
    {"priority", "PriorityType", "dovetail", "multifactor"},
    {"select", "SelectType", "cons_tres_dovetail", "cons_tres"},
}};

/// Small enough to cross a pipe in one piece.
struct Loaded {
  std::uint32_t version = 0;
  std::array<char, 64> type{};
  std::array<char, 400> error{};
};

template <std::size_t kSize>
void copy_to(std::array<char, kSize>& buffer, std::string_view text) {
  text.copy(buffer.data(), kSize - 1);
}

/// As slurmctld would, but without calling the plugin's init.
Loaded load_here(const fs::path& file, const fs::path& stock_folder) {
  Loaded loaded;
  dlopen((stock_folder / "libslurmfull.so").c_str(), RTLD_LAZY | RTLD_GLOBAL);
  void* plugin = dlopen(file.c_str(), RTLD_LAZY);
  if (plugin == nullptr) {
    copy_to(loaded.error, dlerror());  // NOLINT(concurrency-mt-unsafe)
    return loaded;
  }
  const auto* type = static_cast<const char*>(dlsym(plugin, "plugin_type"));
  const auto* version = static_cast<const std::uint32_t*>(dlsym(plugin, "plugin_version"));
  if (type == nullptr || version == nullptr) {
    copy_to(loaded.error, "it is no plugin for Slurm");
    return loaded;
  }
  copy_to(loaded.type, type);
  loaded.version = *version;
  return loaded;
}

Loaded load(const fs::path& file, const fs::path& stock_folder) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  Loaded loaded;
  if (child == 0) {
    loaded = load_here(file, stock_folder);
    _exit(write(ends[1], &loaded, sizeof loaded) == sizeof loaded ? 0 : 1);
  }
  close(ends[1]);
  if (read(ends[0], &loaded, sizeof loaded) != sizeof loaded)
    copy_to(loaded.error, "it crashes when it is loaded");
  close(ends[0]);
  waitpid(child, nullptr, 0);
  return loaded;
}

std::string version_text(std::uint32_t version) {
  return fmt::format("{}.{:02}.{}", version >> 16U, version >> 8U & 0xFFU, version & 0xFFU);
}

bool has(const fs::path& folder, const char* file) {
  std::error_code ignored;
  return fs::exists(folder / file, ignored);
}

bool is_ours(const fs::path& folder) {
  return has(folder, "libdovetail.so") || has(folder, "../libdovetail.so");
}

/// The folders of PluginDir, without any of Dovetail's.
std::vector<std::string> other_folders(const SlurmConf& conf) {
  std::vector<std::string> folders;
  for (const std::string_view folder : text::split(conf.options.text("PluginDir"), ":")) {
    if (!is_ours(folder)) folders.emplace_back(folder);
  }
  if (folders.empty()) folders.emplace_back(DOVETAIL_STOCK_PLUGIN_DIR);
  return folders;
}

/// Slurm's version is that of its own select plugin, which ours loads. Zero if that fails.
std::uint32_t slurm_version(const fs::path& stock_folder, CheckReport& report) {
  const Loaded stock = load(stock_folder / "select_cons_tres.so", stock_folder);
  if (stock.version != 0) return stock.version;
  report.add(Level::error, "plugins",
             fmt::format("Dovetail needs Slurm's own select_cons_tres.so in PluginDir: {}",
                         stock.error.data()));
  return 0;
}

void load_all(const fs::path& folder, const fs::path& stock_folder, CheckReport& report) {
  const std::uint32_t wanted = slurm_version(stock_folder, report);
  std::uint32_t other_version = 0;
  bool all_load = true;
  const auto try_one = [&](const fs::path& place, std::string_view kind, std::string_view name) {
    const fs::path file = place / fmt::format("{}_{}.so", kind, name);
    const Loaded loaded = load(file, stock_folder);
    std::string fault = loaded.error.data();
    if (fault.empty() && loaded.type.data() != fmt::format("{}/{}", kind, name)) {
      fault = fmt::format("it calls itself {}", loaded.type.data());
    }
    if (!fault.empty())
      report.add(Level::error, "plugins", fmt::format("cannot load {}: {}", file.string(), fault));
    all_load &= fault.empty();
    if (fault.empty() && loaded.version != wanted) other_version = loaded.version;
  };
  for (const Plugin& plugin : kPlugins) {
    try_one(folder, plugin.kind, plugin.own_name);
    try_one(folder / "overlay", plugin.kind, plugin.stock_name);
  }
  if (wanted == 0) return;
  if (other_version != 0) {
    report.add(
        Level::error, "plugins",
        fmt::format(
            "they were built for Slurm {0}, and slurmctld {1} will refuse them. Rebuild Dovetail "
            "against the source of {1} (contrib/build, or configure --with-slurm-source=DIR) and "
            "install it again",
            version_text(other_version), version_text(wanted)));
  } else if (all_load) {
    report.add(
        Level::ok, "plugins",
        fmt::format("those in {} load, and match Slurm {}", folder.string(), version_text(wanted)));
  }
}

/// The lines that differ from what slurm.conf says now.
std::vector<std::string> lines_for(const SlurmConf& conf, std::string folders,
                                   std::string_view Plugin::*name) {
  for (const std::string& folder : other_folders(conf)) folders += ":" + folder;
  std::vector<std::string> lines;
  if (conf.options.text("PluginDir") != folders) lines.push_back("PluginDir=" + folders);
  for (const Plugin& plugin : kPlugins) {
    const std::string value = fmt::format("{}/{}", plugin.kind, plugin.*name);
    const std::string_view now = conf.options.text(plugin.key);
    if (now != value && (!now.empty() || value != "sched/backfill")) {
      lines.push_back(fmt::format("{}={}", plugin.key, value));
    }
  }
  return lines;
}

}  // namespace

void review_plugins(const SlurmConf& conf, const std::string& folder, CheckReport& report) {
  const std::vector<std::string> others = other_folders(conf);
  const auto stock = std::ranges::find_if(
      others, [](const std::string& each) { return has(each, "select_cons_tres.so"); });
  load_all(folder, stock != others.end() ? *stock : others.back(), report);
  report.overlay_lines =
      lines_for(conf, (fs::path(folder) / "overlay").string(), &Plugin::stock_name);
  report.named_lines = lines_for(conf, folder, &Plugin::own_name);
  if (report.overlay_lines.empty() || report.named_lines.empty()) {
    report.add(Level::ok, "plugins",
               report.overlay_lines.empty() ? "slurm.conf selects the overlay already"
                                            : "slurm.conf selects them by name already");
  }
  if (report.overlay_lines.empty()) report.named_lines.clear();
}

}  // namespace dovetail::cli
