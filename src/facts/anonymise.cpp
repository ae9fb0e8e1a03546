#include <array>
#include <map>

#include "facts/fields.hpp"
#include "facts/saved.hpp"
#include "text/words.hpp"

namespace dovetail {
namespace {

class Anonymiser {
 public:
  template <typename Field>
  void operator()(const char* /*key*/, Field& field, Signed /*sign*/ = {}) {
    if constexpr (requires { fields(*this, field); }) {
      fields(*this, field);
    } else if constexpr (requires { fields(*this, field.front()); }) {
      for (auto& each : field) fields(*this, each);
    }
  }

  void operator()(const char* /*key*/, std::string& name, Naming naming) {
    name = renamed(name, naming);
  }

  void operator()(const char* /*key*/, Names& names, Naming naming) {
    for (std::string& name : names) name = renamed(name, naming);
  }

  template <typename Value, typename Less>
  void operator()(const char* /*key*/, std::map<std::string, Value, Less>& by_name, Naming naming) {
    std::map<std::string, Value, Less> result;
    for (const auto& [name, value] : by_name) result[renamed(name, naming)] = value;
    by_name = std::move(result);
  }

 private:
  std::string renamed(const std::string& name, Naming naming) {
    constexpr std::string_view kLicence = "license/";
    if (name.empty()) return name;
    if (naming == Naming::feature) return renamed_features(name);
    if (naming != Naming::tres) {
      return numbered(naming == Naming::account ? text::lower(name) : name, naming);
    }
    if (!name.starts_with(kLicence)) return name;
    return std::string(kLicence) + numbered(name.substr(kLicence.size()), Naming::licence);
  }

  std::string renamed_features(std::string_view rest) {
    std::string result;
    while (!rest.empty()) {
      const std::string_view word = rest.substr(0, rest.find_first_of("&,|()[]*"));
      const bool is_count = result.ends_with('*');
      result += word.empty() ? rest.substr(0, 1)
                : is_count   ? word
                             : std::string_view(numbered(std::string(word), Naming::feature));
      rest.remove_prefix(std::max<std::size_t>(1, word.size()));
    }
    return result;
  }

  const std::string& numbered(const std::string& name, Naming naming) {
    constexpr auto kWords =
        std::to_array({"cluster", "node", "partition", "job", "user", "group", "account", "qos",
                       "reservation", "licence", "class", "feature"});
    std::map<std::string, std::string>& known = names_[naming];
    const std::string next =
        kWords.at(static_cast<std::size_t>(naming)) + std::to_string(known.size() + 1);
    return known.try_emplace(name, next).first->second;
  }

  std::map<Naming, std::map<std::string, std::string>> names_;
};

}  // namespace

void anonymise(Facts& facts) {
  Anonymiser anonymiser;
  fields(anonymiser, facts);
  std::map<std::uint32_t, std::uint32_t> uids;
  const auto renumber = [&](std::uint32_t& uid) {
    uid = uids.try_emplace(uid, static_cast<std::uint32_t>(uids.size() + 1)).first->second;
  };
  renumber(facts.viewer_uid);
  for (JobFacts& job : facts.jobs) renumber(job.uid);
  // These may quote paths and lines of the site's files.
  for (std::string& gap : facts.gaps) gap = "Part of the picture could not be read.";
}

}  // namespace dovetail
