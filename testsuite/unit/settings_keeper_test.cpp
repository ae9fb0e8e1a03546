#include "config/settings_keeper.hpp"

#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "unit/test.hpp"

using namespace dovetail;
namespace fs = std::filesystem;

namespace {

/// A folder with a dovetail.conf, and the log of the controllers that start there.
struct Site {
  std::string folder = fs::temp_directory_path() / "dovetail-XXXXXX";
  std::string path;
  std::string errors;

  Site() {
    ck_assert_ptr_nonnull(mkdtemp(folder.data()));
    path = folder + "/dovetail.conf";
  }
  ~Site() { fs::remove_all(folder); }

  void write(const std::string& contents) const { std::ofstream(path) << contents; }

  SettingsKeeper start(const std::string& saved = "saved") {
    return SettingsKeeper({path, folder + "/" + saved,
                           [this](std::string_view line) { errors.append(line).append("\n"); },
                           [](std::string_view) {}});
  }

  [[nodiscard]] bool logged(const std::string& part) const {
    return errors.find(part) != std::string::npos;
  }
};

std::uint32_t depth(const SettingsKeeper& keeper) { return keeper.settings()->reservation_depth; }

std::optional<std::string> no_seven(const Settings& settings) {
  return settings.reservation_depth == 7 ? std::optional("not seven") : std::nullopt;
}

}  // namespace

TEST(a_broken_file_at_first_start_gives_the_defaults) {
  Site site;
  site.write("ReservationDepth=3\nPolicy=x");
  ck_assert(*site.start().settings() == Settings{});
  ck_assert(site.logged("dovetail.conf:2: Policy:") && site.logged("the defaults are in force"));
}

TEST(the_last_good_settings_outlast_a_broken_file_and_restarts) {
  Site site;
  site.write("ReservationDepth=3");
  SettingsKeeper keeper = site.start();
  const auto first = keeper.settings();
  keeper.reload();
  ck_assert(keeper.settings() == first);
  site.write("ReservationDepth=4");
  keeper.reload();
  ck_assert_str_eq(site.errors.c_str(), "");

  site.write("ReservationDepth=5 x");
  keeper.reload();
  ck_assert_uint_eq(depth(keeper), 4);
  ck_assert(site.logged("the previous settings stay in force"));
  ck_assert_uint_eq(depth(site.start()), 4);
  ck_assert_uint_eq(depth(site.start()), 4);
}

TEST(removing_the_file_gives_the_defaults_for_good) {
  Site site;
  site.write("ReservationDepth=3");
  SettingsKeeper keeper = site.start();
  fs::remove(site.path);
  keeper.reload();
  ck_assert_uint_eq(depth(keeper), 0);
  site.write("broken");
  ck_assert_uint_eq(depth(site.start()), 0);
}

TEST(an_objection_keeps_the_previous_settings_also_after_a_restart) {
  Site site;
  site.write("ReservationDepth=3");
  SettingsKeeper keeper = site.start();
  site.write("ReservationDepth=7");
  keeper.reload(no_seven);
  ck_assert_uint_eq(depth(keeper), 3);
  ck_assert(site.logged("dovetail.conf: not seven"));

  // A controller reads the file before it knows the nodes that an objection needs.
  for (int restart = 0; restart < 2; ++restart) {
    SettingsKeeper restarted = site.start();
    restarted.reload(no_seven);
    ck_assert_uint_eq(depth(restarted), 3);
  }
}

TEST(a_file_that_cannot_be_read_counts_as_broken) {
  Site site;
  site.write("ReservationDepth=3");
  SettingsKeeper keeper = site.start();
  fs::resize_file(site.path, kMaxFileBytes + 1);
  keeper.reload();
  ck_assert(site.logged("is larger than the limit of 16 MiB"));
  fs::remove(site.path);
  ck_assert_int_eq(mkfifo(site.path.c_str(), S_IRWXU), 0);
  keeper.reload();
  ck_assert(site.logged("is not a regular file"));
  fs::remove(site.path);
  fs::create_symlink("gone", site.path);
  keeper.reload();
  ck_assert(site.logged("is a link to a file that does not exist"));
  ck_assert_uint_eq(depth(keeper), 3);
}

TEST(trouble_with_the_copy_is_logged_and_the_file_still_counts) {
  Site site;
  site.write("ReservationDepth=3");
  ck_assert_uint_eq(depth(site.start("gone/saved")), 3);
  ck_assert(site.logged("cannot keep a copy"));
  std::ofstream(site.folder + "/saved") << "damaged";
  ck_assert_uint_eq(depth(site.start()), 3);
  ck_assert(site.logged("cannot use the last good settings"));
}
