#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "fuzz.hpp"
#include "replay/log.hpp"

using namespace dovetail::replay;

void fuzz(std::string_view input) {
  // Going through a file takes in gzip.
  static const int file = memfd_create("log", 0);
  require(ftruncate(file, 0) == 0 &&
          pwrite(file, input.data(), input.size(), 0) == static_cast<ssize_t>(input.size()));
  try {
    const Log log = read_log("/dev/fd/" + std::to_string(file));
    require(std::ranges::is_sorted(log.jobs, {}, &LoggedJob::submit));
    for (const LoggedJob& job : log.jobs) {
      require(job.cpus > 0 && job.run > 0 && job.run <= job.limit);
      require(job.requested_nodes >= 0 && job.gpus >= 0 && job.memory_mb >= 0);
      require(job.user < log.users.all().size() && job.account < log.accounts.all().size());
    }
  } catch (const std::runtime_error& error) {
    require(*error.what() != '\0');
  }
}
