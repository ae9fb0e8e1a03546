#include <stdexcept>

#include "fuzz.hpp"
#include "replay/accounts.hpp"

void fuzz(std::string_view input) {
  try {
    auto accounts = dovetail::replay::Accounts::parse(input);
    const std::size_t position = accounts.association_of("physics", "ann");
    require(position > 0 && position == accounts.association_of("physics", "ann"));
  } catch (const std::runtime_error& error) {
    require(*error.what() != '\0');
  }
}
