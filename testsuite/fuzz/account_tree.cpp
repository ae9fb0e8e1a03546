#include <stdexcept>

#include "fuzz.hpp"
#include "replay/accounts.hpp"

void fuzz(std::string_view input) {
  try {
    dovetail::replay::Accounts accounts;
    accounts.read(dovetail::replay::TextFile::of(input));
    const auto id = accounts.association_of("physics", "ann").id;
    require(id > 1 && id == accounts.association_of("physics", "ann").id);
  } catch (const std::runtime_error& error) {
    require(*error.what() != '\0');
  }
}
