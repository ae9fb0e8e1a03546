#include "config/settings_keeper.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "classes/known_names.hpp"
#include "config/refusal.hpp"
#include "unit/test.hpp"

using namespace dovetail;
namespace fs = std::filesystem;

namespace {

std::optional<std::string> no_seven(const Settings& settings) {
  return settings.reservation_depth == 7 ? std::optional("not seven") : std::nullopt;
}

void reload(SettingsKeeper& keeper) {
  keeper.read();
  keeper.judge(no_seven);
  keeper.save();
}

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

  /// A controller's life up to its first reading.
  std::unique_ptr<SettingsKeeper> start(const std::string& saved = "saved") {
    auto keeper = std::make_unique<SettingsKeeper>(
        SettingsKeeper::Setup{path, folder + "/" + saved,
                              [this](std::string_view line) { errors.append(line).append("\n"); },
                              [](std::string_view) {}});
    reload(*keeper);
    return keeper;
  }

  [[nodiscard]] bool logged(const std::string& part) const {
    return errors.find(part) != std::string::npos;
  }
};

std::uint32_t depth(const std::unique_ptr<SettingsKeeper>& keeper) {
  return keeper->settings()->reservation_depth;
}

}  // namespace

TEST(a_broken_file_at_first_start_gives_the_defaults) {
  Site site;
  site.write("ReservationDepth=3\nPolicy=x");
  ck_assert(*site.start()->settings() == Settings{});
  ck_assert(site.logged("dovetail.conf:2: Policy:") && site.logged("the defaults are in force"));
}

TEST(the_last_good_settings_outlast_a_broken_file_and_restarts) {
  Site site;
  site.write("ReservationDepth=3");
  const auto keeper = site.start();
  const auto first = keeper->settings();
  reload(*keeper);
  ck_assert(keeper->settings() == first);
  site.write("ReservationDepth=4");
  reload(*keeper);
  ck_assert_str_eq(site.errors.c_str(), "");

  site.write("ReservationDepth=5 x");
  reload(*keeper);
  ck_assert_uint_eq(depth(keeper), 4);
  ck_assert(site.logged("the previous settings stay in force"));
  ck_assert_uint_eq(depth(site.start()), 4);
  ck_assert_uint_eq(depth(site.start()), 4);
}

TEST(removing_the_file_gives_the_defaults_for_good) {
  Site site;
  site.write("ReservationDepth=3");
  const auto keeper = site.start();
  fs::remove(site.path);
  reload(*keeper);
  ck_assert_uint_eq(depth(keeper), 0);
  site.write("broken");
  ck_assert_uint_eq(depth(site.start()), 0);
}

TEST(refused_settings_are_never_in_force_and_never_saved) {
  Site site;
  site.write("ReservationDepth=3");
  const auto keeper = site.start();
  site.write("ReservationDepth=7");
  keeper->read();
  keeper->save();
  ck_assert_uint_eq(depth(keeper), 3);
  reload(*keeper);
  ck_assert_uint_eq(depth(keeper), 3);
  ck_assert(site.logged("dovetail.conf: not seven (the previous settings stay in force)"));
  for (int restart = 0; restart < 2; ++restart) ck_assert_uint_eq(depth(site.start()), 3);
}

TEST(a_copy_that_could_not_be_saved_is_saved_later) {
  Site site;
  site.write("ReservationDepth=3");
  const auto keeper = site.start("later/saved");
  keeper->save();
  ck_assert_uint_eq(depth(keeper), 3);
  ck_assert_int_eq(std::ranges::count(site.errors, '\n'), 1);
  ck_assert(site.logged("cannot keep a copy"));
  fs::create_directory(site.folder + "/later");
  keeper->save();
  site.write("broken");
  ck_assert_uint_eq(depth(site.start("later/saved")), 3);
}

TEST(a_file_that_cannot_be_read_counts_as_broken) {
  Site site;
  site.write("ReservationDepth=3");
  const auto keeper = site.start();
  fs::resize_file(site.path, kMaxFileBytes + 1);
  reload(*keeper);
  ck_assert(site.logged("is larger than the limit of 16 MiB"));
  fs::remove(site.path);
  ck_assert_int_eq(mkfifo(site.path.c_str(), S_IRWXU), 0);
  reload(*keeper);
  ck_assert(site.logged("is not a regular file"));
  fs::remove(site.path);
  fs::create_symlink("gone", site.path);
  reload(*keeper);
  ck_assert(site.logged("is a link to a file that does not exist"));
  ck_assert_uint_eq(depth(keeper), 3);
}

TEST(a_damaged_copy_is_logged_and_the_file_still_counts) {
  Site site;
  site.write("ReservationDepth=3");
  std::ofstream(site.folder + "/saved") << "damaged";
  ck_assert_uint_eq(depth(site.start()), 3);
  ck_assert(site.logged("cannot use the last good settings"));
}

TEST(a_saved_file_keeps_its_mode_and_a_link_stays_a_link) {
  Site site;
  site.write("old");
  fs::permissions(site.path, fs::perms(0640));
  save_file(site.path, "new");
  ck_assert(from_disk(site.path) == "new" &&
            fs::status(site.path).permissions() == fs::perms(0640));
  fs::create_symlink(site.path, site.folder + "/link");
  save_file(site.folder + "/link", "newer");
  ck_assert(from_disk(site.path) == "newer" && fs::is_symlink(site.folder + "/link"));
  ck_assert_int_eq(std::distance(fs::directory_iterator(site.folder), {}), 2);
}

TEST(accounts_make_a_class_only_where_slurm_verifies_them) {
  const Settings settings = parse_settings("ServiceClass=x Accounts=phys Own=1");
  ClusterOutline cluster{.usable_cores = {24}, .features = {""}};
  ck_assert(refusal_of(settings, cluster).value_or("").find("without accounting") !=
            std::string::npos);
  ck_assert(!refusal_of(parse_settings("ServiceClass=x Users=ann Own=1"), cluster));
  cluster.has_accounting = true;
  ck_assert(!refusal_of(settings, cluster));
  ck_assert(refusal_of(parse_settings("ServiceClass=x Accounts=phys Own=2"), cluster));
}

TEST(named_nodes_and_gpus_must_be_in_slurm_conf) {
  const ClusterOutline cluster{.usable_cores = {24, 24},
                               .features = {"", ""},
                               .names = {"a1", "g1"},
                               .gres = {"", "gpu:a100:4"}};
  const auto refuses = [&](const std::string& keys) {
    return refusal_of(parse_settings("ServiceClass=x Users=ann " + keys), cluster).has_value();
  };
  for (const char* keys : {"Nodes=a1,g1", "Own=4 Unit=gpu:a100", "Nodes=g1 Unit=gpu"})
    ck_assert_msg(!refuses(keys), "%s", keys);
  for (const char* keys :
       {"Nodes=a2", "Nodes=a1 Own=2", "Own=5 Unit=gpu", "Nodes=a1 Unit=gpu", "QOS=q"})
    ck_assert_msg(refuses(keys), "%s", keys);
}

TEST(classes_keep_their_members_through_an_outage_of_the_directory_and_a_restart) {
  const Settings settings = parse_settings("ServiceClass=x Users=ann Groups=lab");
  const KnownNames working("dovetail names 1\nuser:ann:7\nuser:bob:8\ngroup:lab:30:bob\n");
  const KnownNames away;
  const auto look_up = [&](const KnownNames& live, const KnownNames& earlier) {
    const Directory directory = live.directory();
    KnownNames fresh;
    ck_assert(Membership(settings.classes, {}, fresh.learning_from(directory, earlier))
                  .unknown_names()
                  .empty());
    return fresh;
  };
  const KnownNames during = look_up(away, KnownNames(look_up(working, away).to_text()));
  ck_assert(during.gone_missing() ==
            (std::vector<std::string>{"user ann", "group lab", "user bob"}));
  ck_assert(during.to_text() == working.to_text());

  const KnownNames without_bob("dovetail names 1\nuser:ann:7\ngroup:lab:30\n");
  ck_assert(look_up(without_bob, during).to_text() == without_bob.to_text());
}
