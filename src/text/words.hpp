// Small tools for text that people have typed. Letter case is ASCII's, whatever the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dovetail::text {

inline constexpr std::string_view kBlanks = " \t\r\n\f\v";

constexpr bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_alphanumeric(char c) {
  return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z');
}

std::string lower(std::string_view text);
bool same_word(std::string_view a, std::string_view b);
std::string_view trim(std::string_view text);

/// The trimmed pieces between any of the separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// Digits and nothing else. A number too large for the type gives the type's largest.
std::optional<std::int64_t> whole_number(std::string_view text);

/// For a message: in quotes, cut short if it is long, and with control characters spelt out.
std::string quote(std::string_view text);

/// "a, b or c".
std::string one_of(std::span<const std::string_view> words);

/// The word that `typed` is most likely a slip for, if any is close.
std::optional<std::string_view> closest_word(std::string_view typed,
                                             std::span<const std::string_view> words);

}  // namespace dovetail::text
