#include "replay/text_file.hpp"

#include <iconv.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace dovetail::replay {
namespace {

using namespace std::string_view_literals;

TextFile read_bytes(const std::string& path) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
      path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw std::system_error(errno, std::generic_category());

  TextFile result;
  std::array<char, 1U << 16U> block{};
  for (int size = 0; (size = gzread(file.get(), block.data(), block.size())) > 0;) {
    result.text.append(block.data(), static_cast<std::size_t>(size));
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) throw std::system_error(errno, std::generic_category());
  result.cut_off = status == Z_BUF_ERROR;
  if (status != Z_OK && !result.cut_off) throw std::runtime_error("the gzip data is damaged");
  return result;
}

void refuse_other_packings(std::string_view bytes) {
  constexpr std::array<std::pair<std::string_view, const char*>, 6> kSignatures = {{
      {"PK\x03\x04", "a zip archive or a spreadsheet: unpack it, or save it as CSV"},
      {"\xD0\xCF\x11\xE0", "a spreadsheet: save it as CSV"},
      {"PAR1", "a Parquet file: export it as CSV"},
      {"BZh", "compressed with bzip2: unpack it first"},
      {"\xFD\x37zXZ", "compressed with xz: unpack it first"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd: unpack it first"},
  }};
  for (const auto& [signature, what] : kSignatures) {
    if (bytes.starts_with(signature)) throw std::runtime_error(std::string("this is ") + what);
  }
}

/// The encoding's name if it is UTF-16. Without a mark, the first character is taken for ASCII.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\xFF\xFE") || (bytes[0] != 0 && bytes[1] == 0)) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || (bytes[0] == 0 && bytes[1] != 0)) return "UTF-16BE";
  return nullptr;
}

std::string to_utf8(std::string bytes, const char* encoding) {
  std::string text(bytes.size() * 2, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", encoding),
                                                                iconv_close);
  iconv(converter.get(), &from, &unread, &to, &room);
  // Less than one character is left over if the file was cut off.
  if (unread >= 4) throw std::runtime_error("this is neither UTF-8 nor UTF-16 text");
  text.resize(text.size() - room);
  return text;
}

void unify_line_ends(std::string& text) {
  if (text.find('\r') == std::string::npos) return;
  if (text.find('\n') == std::string::npos) {
    std::ranges::replace(text, '\r', '\n');
  } else {
    std::erase(text, '\r');
  }
}

}  // namespace

TextFile read_text_file(const std::string& path) {
  TextFile file = read_bytes(path);
  refuse_other_packings(file.text);
  if (const char* encoding = wide_encoding(file.text)) {
    file.text = to_utf8(std::move(file.text), encoding);
  }
  constexpr auto kByteOrderMark = "\xEF\xBB\xBF"sv;
  while (file.text.starts_with(kByteOrderMark)) file.text.erase(0, kByteOrderMark.size());
  unify_line_ends(file.text);
  return file;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

}  // namespace dovetail::replay
