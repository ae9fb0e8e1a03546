#include "config/lines.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <stdexcept>

#include "config/error.hpp"
#include "text/amounts.hpp"
#include "text/hostlist.hpp"
#include "text/words.hpp"

namespace dovetail::config {
namespace {

using text::quote;

/// Bytes are taken as they are, so a comment may be in any encoding.
std::string_view as_text(std::string_view contents, std::string_view file) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  if (const std::size_t zero = contents.find('\0'); zero != std::string_view::npos) {
    const auto line = 1 + std::ranges::count(contents.substr(0, zero), '\n');
    throw ConfigError(std::string(file), static_cast<int>(line), "",
                      "holds a zero byte, as UTF-16 does; save it as UTF-8");
  }
  return contents.substr(contents.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

/// Takes the first line off `contents`. It may end in LF, CRLF or CR.
std::string_view take_line(std::string_view& contents) {
  const std::string_view line = contents.substr(0, contents.find_first_of("\r\n"));
  contents.remove_prefix(line.size());
  if (contents.starts_with('\r')) contents.remove_prefix(1);
  if (contents.starts_with('\n')) contents.remove_prefix(1);
  return line;
}

/// As in slurm.conf, \# is a literal #.
std::string without_comment(std::string_view line) {
  std::string plain;
  for (; !line.empty() && line.front() != '#'; line.remove_prefix(1)) {
    if (line.starts_with("\\#")) line.remove_prefix(1);
    plain += line.front();
  }
  plain.erase(plain.find_last_not_of(text::kBlanks) + 1);
  return plain;
}

/// Whether it holds a no-break space, or one of Unicode's quotes, dashes and special spaces.
bool is_typeset(std::string_view text) {
  return text.find("\u00A0") != std::string_view::npos ||
         text.find("\xE2\x80") != std::string_view::npos;
}

class FieldReader {
 public:
  FieldReader(const Line& line, std::string_view file)
      : line_(&line), file_(file), rest_(text::trim(line.text)) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  Field next() {
    const auto offset = static_cast<std::size_t>(rest_.data() - line_->text.data());
    Field field{.file = file_, .line = line_->number_at(offset), .key = {}, .value = {}};
    const std::string_view start = rest_;
    const std::string_view key = take_while(
        [](char c) { return text::is_alphanumeric(c) || c == '_' || c == '.' || c == '-'; });
    skip_blanks();
    if (key.empty() || !rest_.starts_with('=')) {
      field.key = previous_key_.empty() ? key : previous_key_;
      field.refuse("expected Key=Value, but found " + quote(start));
    }
    previous_key_ = key;
    field.key = key;
    rest_.remove_prefix(1);
    skip_blanks();
    field.value = rest_.starts_with('"') || rest_.starts_with('\'') ? quoted(field) : bare();
    skip_blanks();
    return field;
  }

 private:
  template <typename Predicate>
  std::string_view take_while(Predicate wanted) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, wanted));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_blanks() { take_while(text::is_blank); }

  std::string quoted(const Field& field) {
    const std::size_t end = rest_.find(rest_.front(), 1);
    if (end == std::string_view::npos) field.refuse("the quote is never closed");
    std::string value(text::trim(rest_.substr(1, end - 1)));
    rest_.remove_prefix(end + 1);
    return value;
  }

  [[nodiscard]] bool at_key() const {
    const std::size_t end = std::min(rest_.find_first_of(" \t=,"), rest_.size());
    return text::trim(rest_.substr(end)).starts_with('=');
  }

  /// A blank ends the value, except within a list such as "12, 6" or "a & b".
  std::string bare() {
    const auto joins = [](char c) { return c == ',' || c == '&' || c == '|'; };
    std::string value;
    do {
      value += take_while([](char c) { return !text::is_blank(c); });
      skip_blanks();
    } while (!done() && (joins(rest_.front()) || (joins(value.back()) && !at_key())));
    return value;
  }

  const Line* line_;
  std::string_view file_;
  std::string_view rest_;
  std::string_view previous_key_;
};

}  // namespace

int Line::number_at(std::size_t offset) const {
  const auto after =
      std::ranges::upper_bound(parts, offset, {}, &std::pair<std::size_t, int>::first);
  return std::prev(after)->second;
}

std::vector<Line> split_lines(std::string_view contents, std::string_view file) {
  contents = as_text(contents, file);
  std::vector<Line> lines;
  Line line;
  for (int number = 1; !contents.empty(); ++number) {
    const std::string_view typed = take_line(contents);
    const std::string plain = without_comment(typed);
    // One of several continued lines may be commented out, and its backslash with it.
    const bool commented_out = plain.empty() && text::trim(typed).ends_with('\\');
    const bool continued = plain.ends_with('\\');
    line.parts.emplace_back(line.text.size(), number);
    line.text.append(plain, 0, plain.size() - (continued ? 1 : 0));
    if ((continued || commented_out) && !contents.empty()) continue;
    if (!text::trim(line.text).empty()) lines.push_back(std::move(line));
    line = {};
  }
  return lines;
}

std::vector<Field> split_fields(const Line& line, std::string_view file) {
  std::vector<Field> fields;
  for (FieldReader reader(line, file); !reader.done();) fields.push_back(reader.next());
  return fields;
}

bool Field::is(std::string_view name) const { return text::same_word(key, name); }

void Field::refuse(const std::string& cause) const {
  constexpr std::size_t kLongestKey = 60;
  throw ConfigError(std::string(file), line, key.substr(0, kLongestKey),
                    cause + (is_typeset(value) ? "; use plain quotes and spaces" : ""));
}

std::int32_t Field::number(std::int32_t least, std::int32_t most) const {
  const auto read = text::whole_number(value);
  if (!read || *read < least || *read > most) {
    refuse(quote(value) + " is not a whole number from " + std::to_string(least) + " to " +
           std::to_string(most));
  }
  return static_cast<std::int32_t>(*read);
}

std::int64_t Field::megabytes() const {
  constexpr std::int64_t kMost = std::int64_t{1} << 40;
  const std::optional<double> amount = parse_megabytes(value);
  if (amount > kMost) refuse(quote(value) + " is too large");
  // A point in a bare number, as in 185.000, more likely groups the digits.
  const bool grouped = value.find('.') != std::string::npos && text::is_digit(value.back());
  if (amount && !grouped) return std::llround(*amount);
  refuse(quote(value) + " is not an amount of memory, such as 185000 (megabytes) or 180G");
}

bool Field::yes_or_no() const {
  const std::string word = text::lower(value);
  if (word == "yes" || word == "on" || word == "true" || word == "1") return true;
  if (word == "no" || word == "off" || word == "false" || word == "0") return false;
  refuse(quote(value) + " is neither yes nor no");
}

std::size_t Field::choice(const std::vector<std::string_view>& words) const {
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (text::same_word(value, words[i])) return i;
  }
  refuse(quote(value) + " is not " + text::one_of(words));
}

std::vector<std::string> Field::names() const {
  const auto is_foreign = [](char c) {
    return static_cast<unsigned char>(c) < ' ' ||
           std::string_view("=;\"").find(c) != std::string_view::npos;
  };
  std::vector<std::string> result;
  for (const std::string_view piece : text::split(value, ",")) {
    if (std::ranges::any_of(piece, is_foreign) || is_typeset(piece))
      refuse(quote(piece) + " is not a name");
    result.emplace_back(piece);
  }
  if (result.empty()) refuse("needs a name");
  return result;
}

std::string Field::name() const {
  std::vector<std::string> all = names();
  if (all.size() > 1) refuse("takes one name, not a list");
  return std::move(all.front());
}

std::vector<std::string> Field::hosts() const {
  try {
    return expand_hostlist(value);
  } catch (const std::invalid_argument& fault) {
    refuse(fault.what());
  }
}

}  // namespace dovetail::config
