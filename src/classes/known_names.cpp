#include "classes/known_names.hpp"

#include <optional>

#include "text/words.hpp"

namespace dovetail {
namespace {

/// Each further line is "user:NAME:ID" or "group:NAME:ID:MEMBER:...". No name holds a colon.
constexpr std::string_view kVersion = "dovetail names 1\n";

template <typename Answer>
std::optional<Answer> answer_in(const std::map<std::string, Answer>& known,
                                const std::string& name) {
  const auto found = known.find(name);
  return found != known.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

KnownNames::KnownNames(std::string_view text) {
  if (!text.starts_with(kVersion)) return;
  for (const std::string_view line : text::split(text, "\n")) {
    const std::vector<std::string_view> fields = text::split(line, ":");
    const auto number = fields.size() >= 3 ? text::whole_number(fields[2]) : std::nullopt;
    if (!number) continue;
    const auto id = static_cast<std::uint32_t>(*number);
    if (fields[0] == "user") users_.emplace(fields[1], id);
    if (fields[0] == "group")
      groups_.emplace(fields[1], Directory::Group{id, {fields.begin() + 3, fields.end()}});
  }
}

std::string KnownNames::to_text() const {
  std::string text(kVersion);
  for (const auto& [name, id] : users_) text += "user:" + name + ":" + std::to_string(id) + "\n";
  for (const auto& [name, group] : groups_) {
    text += "group:" + name + ":" + std::to_string(group.id);
    for (const std::string& member : group.members) text += ":" + member;
    text += "\n";
  }
  return text;
}

Directory KnownNames::directory() const {
  return {[this](const std::string& name) { return answer_in(users_, name); },
          [this](const std::string& name) { return answer_in(groups_, name); }};
}

Directory KnownNames::learning_from(const Directory& live, const KnownNames& earlier) {
  const auto learning = [this](const char* kind, const auto& ask, const auto& before, auto& known) {
    return [this, kind, &ask, &before, &known](const std::string& name) {
      if (known.contains(name)) return answer_in(known, name);
      auto answer = ask(name);
      if (!answer && before.contains(name)) {
        answer = before.at(name);
        gone_missing_.push_back(kind + name);
      }
      if (answer) known.emplace(name, *answer);
      return answer;
    };
  };
  return {learning("user ", live.user, earlier.users_, users_),
          learning("group ", live.group, earlier.groups_, groups_)};
}

}  // namespace dovetail
