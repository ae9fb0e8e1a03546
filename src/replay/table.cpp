#include "replay/table.hpp"

#ifndef DOVETAIL_WITHOUT_CSV
#include <csv.h>
#endif
#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <new>
#include <stdexcept>

#include "text/words.hpp"

namespace dovetail::replay {
namespace {

#ifdef DOVETAIL_WITHOUT_CSV
struct CsvParser {
  static constexpr bool kIsBuilt = false;

  explicit CsvParser(char /*delimiter*/) {}
  static bool take(std::string_view /*line*/) {
    throw std::runtime_error("this dovetail was built without libcsv, which reads such tables");
  }

  Cells cells;
};
#else
class CsvParser {
 public:
  static constexpr bool kIsBuilt = true;

  explicit CsvParser(char delimiter) {
    csv_init(&parser_, CSV_REPALL_NL);
    csv_set_delim(&parser_, static_cast<unsigned char>(delimiter));
  }
  CsvParser(const CsvParser&) = delete;
  CsvParser& operator=(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  /// Adds to `cells`, and returns whether the line has ended the row.
  bool take(std::string_view line) {
    ended_ = false;
    for (const std::string_view piece : {line, std::string_view("\n")}) {
      if (csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_row, this) != piece.size())
        throw std::bad_alloc();
    }
    return ended_;
  }

  Cells cells;

 private:
  static void on_cell(void* bytes, std::size_t size, void* self) {
    std::string_view cell(static_cast<const char*>(bytes), size);
    // ="007" is a spreadsheet's way to keep text.
    if (cell.size() > 2 && cell.starts_with("=\"") && cell.ends_with('"'))
      cell = cell.substr(2, cell.size() - 3);
    static_cast<CsvParser*>(self)->cells.emplace_back(text::trim(cell));
  }
  static void on_row(int /*end*/, void* self) { static_cast<CsvParser*>(self)->ended_ = true; }

  csv_parser parser_{};
  bool ended_ = false;
};
#endif

}  // namespace

std::vector<Dialect> dialects_of(std::string_view heading) {
  constexpr std::size_t kLongestDelimiter = 16;
  const bool quoted = heading.find('"') != std::string_view::npos;
  std::vector<Dialect> dialects = {{",", true}, {";", true}, {"\t", true}};
  // sacct --delimiter takes any text. It follows the first name, which is all letters.
  const std::string_view rest =
      text::trim({std::ranges::find_if_not(heading, text::is_alphanumeric), heading.end()});
  const std::size_t longest = std::min({rest.size(), rest.find(' '), kLongestDelimiter});
  for (std::size_t size = longest; size > 0 && !quoted; --size) {
    dialects.push_back({std::string(rest.substr(0, size))});
  }
  dialects.push_back({"|", quoted});
  return dialects;
}

Cells split_line(std::string_view line, const Dialect& dialect) {
  if (dialect.quotes && CsvParser::kIsBuilt) {
    CsvParser parser(dialect.delimiter.front());
    parser.take(line);
    return std::move(parser.cells);
  }
  Cells cells;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = line.find(dialect.delimiter);
    cells.emplace_back(text::trim(line.substr(0, end)));
    if (end != std::string_view::npos) line.remove_prefix(end + dialect.delimiter.size());
  }
  return cells;
}

void read_csv(TextFile& file, char delimiter, const RowReader& reader) {
  CsvParser parser(delimiter);
  std::uint32_t first = file.line() + 1;
  std::size_t bytes = 0;
  while (bytes < TextFile::kLongestLine) {
    const std::optional<std::string_view> line = file.take_line();
    if (!line) break;
    bytes += line->size() + 1;
    if (!parser.take(*line)) continue;
    if (!std::ranges::all_of(parser.cells, &std::string::empty)) reader(parser.cells, first);
    parser.cells.clear();
    first = file.line() + 1;
    bytes = 0;
  }
  if (first < file.line()) {
    throw std::runtime_error(fmt::format("line {}: a quote opens here and is not closed", first));
  }
  // The file was cut off inside a quote of its last line.
  if (!parser.cells.empty()) reader(parser.cells, first);
}

std::string heading_key(std::string_view heading) {
  std::string key = text::lower(heading);
  std::erase_if(key, [](char c) { return !text::is_alphanumeric(c); });
  return key;
}

}  // namespace dovetail::replay
