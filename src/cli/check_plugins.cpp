#include <dlfcn.h>
#include <fmt/core.h>

#include <array>
#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "cli/check.hpp"
#include "config/isolated.hpp"
#include "dovetail_config.h"
#include "text/slurm_version.hpp"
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

struct Loaded {
  std::uint32_t version = 0;
  std::string type;
  std::string error;
};

/// As slurmctld would, but without calling the plugin's init. Gives "VERSION TYPE" or "0 ERROR".
std::string load_here(const fs::path& file, const fs::path& stock_folder) {
  dlopen((stock_folder / "libslurmfull.so").c_str(), RTLD_LAZY | RTLD_GLOBAL);
  void* plugin = dlopen(file.c_str(), RTLD_LAZY);
  if (plugin == nullptr) return fmt::format("0 {}", dlerror());  // NOLINT(concurrency-mt-unsafe)
  const auto* type = static_cast<const char*>(dlsym(plugin, "plugin_type"));
  const auto* version = static_cast<const std::uint32_t*>(dlsym(plugin, "plugin_version"));
  if (type == nullptr || version == nullptr || *version == 0) return "0 it is no plugin for Slurm";
  return fmt::format("{} {}", *version, type);
}

Loaded load(const fs::path& file, const fs::path& stock_folder) {
  constexpr std::chrono::seconds kPatience{60};
  const std::string said = run_isolated([&] { return load_here(file, stock_folder); }, kPatience)
                               .value_or("0 it crashes or hangs when it is loaded");
  Loaded loaded{.version = static_cast<std::uint32_t>(std::stoul(said))};
  (loaded.version != 0 ? loaded.type : loaded.error) = said.substr(said.find(' ') + 1);
  return loaded;
}

bool has(const fs::path& folder, const std::string& file) {
  std::error_code ignored;
  return fs::exists(folder / file, ignored);
}

bool is_overlay(const fs::path& folder) {
  const fs::path name = (folder / "").parent_path().filename();
  return name == "overlay" || has(folder, "../libdovetail.so");
}

bool is_ours(const fs::path& folder) { return has(folder, "libdovetail.so") || is_overlay(folder); }

struct PluginFile {
  fs::path folder;
  /// Such as "sched/backfill".
  std::string type;

  [[nodiscard]] std::string name() const {
    return std::string(type).replace(type.find('/'), 1, "_") + ".so";
  }
};

std::vector<PluginFile> all_plugins_in(const fs::path& folder) {
  std::vector<PluginFile> files;
  for (const Plugin& plugin : kPlugins) {
    files.push_back({folder, fmt::format("{}/{}", plugin.kind, plugin.own_name)});
    files.push_back({folder / "overlay", fmt::format("{}/{}", plugin.kind, plugin.stock_name)});
  }
  return files;
}

/// Those of ours that slurmctld will take, or should find and will not. It takes the first file of
/// a name along PluginDir.
std::vector<PluginFile> configured_plugins(const SlurmConf& conf, CheckReport& report) {
  const std::vector<std::string_view> folders = text::split(conf.options.text("PluginDir"), ":");
  const auto overlay = std::ranges::find_if(folders, is_overlay);
  std::vector<PluginFile> files;
  for (const Plugin& plugin : kPlugins) {
    const std::string own = fmt::format("{}/{}", plugin.kind, plugin.own_name);
    const std::string stock = fmt::format("{}/{}", plugin.kind, plugin.stock_name);
    const std::string_view type = conf.options.text(plugin.key);
    const bool overlaid = overlay != folders.end() && (type.empty() || type == stock);
    if (type != own && !overlaid) continue;
    PluginFile file{overlaid ? *overlay : "", overlaid ? stock : own};
    const auto first = std::ranges::find_if(
        folders, [&](std::string_view folder) { return has(folder, file.name()); });
    if (overlaid && first < overlay) {
      report.add(
          Level::error, "plugins",
          fmt::format("PluginDir has {} before the overlay, so its {} is used", *first, stock));
    } else if (overlaid) {
      files.push_back(file);
    } else if (first != folders.end()) {
      files.push_back({*first, own});
    } else if (!folders.empty()) {
      report.add(Level::error, "plugins", "no folder of PluginDir holds " + file.name());
    }
  }
  return files;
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
  report.add(
      Level::error, "plugins",
      fmt::format("Dovetail needs Slurm's own select_cons_tres.so in PluginDir: {}", stock.error));
  return 0;
}

/// `where` completes "those in".
void load_all(const std::vector<PluginFile>& files, const std::string& where,
              const fs::path& stock_folder, std::uint32_t wanted, CheckReport& report) {
  std::uint32_t other_version = 0;
  bool all_load = true;
  for (const PluginFile& file : files) {
    const fs::path path = file.folder / file.name();
    Loaded loaded = load(path, stock_folder);
    if (loaded.error.empty() && loaded.type != file.type)
      loaded.error = "it calls itself " + loaded.type;
    if (!loaded.error.empty()) {
      report.add(Level::error, "plugins",
                 fmt::format("cannot load {}: {}", path.string(), loaded.error));
      all_load = false;
    } else if (loaded.version != wanted) {
      other_version = loaded.version;
    }
  }
  if (wanted == 0) return;
  if (other_version != 0) {
    report.add(Level::error, "plugins",
               fmt::format("those in {2} were built for Slurm {0}, and slurmctld {1} will refuse "
                           "them. Rebuild Dovetail against the source of {1} (contrib/build, or "
                           "configure --with-slurm-source=DIR) and install it again",
                           slurm_version_text(other_version), slurm_version_text(wanted), where));
  } else if (all_load) {
    report.add(
        Level::ok, "plugins",
        fmt::format("those in {} load, and match Slurm {}", where, slurm_version_text(wanted)));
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

void review_plugins(const SlurmConf& conf, const std::string& folder, bool as_configured,
                    CheckReport& report) {
  const std::vector<std::string> others = other_folders(conf);
  const auto stock = std::ranges::find_if(
      others, [](const std::string& each) { return has(each, "select_cons_tres.so"); });
  const fs::path stock_folder = stock != others.end() ? *stock : others.back();
  const std::uint32_t wanted = slurm_version(stock_folder, report);
  const std::vector<PluginFile> configured = configured_plugins(conf, report);
  if (!configured.empty()) load_all(configured, "PluginDir", stock_folder, wanted, report);
  if (configured.empty() || !as_configured)
    load_all(all_plugins_in(folder), folder, stock_folder, wanted, report);
  if (configured.empty() && as_configured)
    report.add(Level::warning, "plugins", "slurm.conf selects none of Dovetail's");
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
