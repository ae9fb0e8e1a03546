#include "config/isolated.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <system_error>

namespace dovetail {
namespace {

/// Ends a whole answer. The exit status would not do, as the host program may reap the child first.
constexpr char kEnd = '\0';

[[noreturn]] void answer(int pipe, const std::function<std::string()>& work) noexcept {
  // A crash here is expected: it must neither run the host's handlers nor dump its memory.
  prctl(PR_SET_DUMPABLE, 0);
  for (const int crash : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE}) std::signal(crash, SIG_DFL);
  try {
    const std::string result = work() + kEnd;
    for (std::string_view rest = result; !rest.empty();) {
      const ssize_t written = write(pipe, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) break;
      if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
    }
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

class Child {
 public:
  explicit Child(const std::function<std::string()>& work) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail(errno);
    pipe_ = ends[0];
    id_ = fork();
    if (id_ == 0) answer(ends[1], work);
    const int cause = errno;
    close(ends[1]);
    if (id_ < 0) {
      close(pipe_);
      fail(cause);
    }
  }

  ~Child() {
    close(pipe_);
    if (waitpid(id_, nullptr, WNOHANG) != 0) return;
    kill(id_, SIGKILL);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  [[nodiscard]] std::optional<std::string> listen(std::chrono::milliseconds patience) const {
    std::string heard;
    std::array<char, 4096> buffer{};
    while (!heard.ends_with(kEnd)) {
      pollfd watched{.fd = pipe_, .events = POLLIN, .revents = 0};
      ssize_t size = poll(&watched, 1, static_cast<int>(patience.count()));
      if (size > 0) size = read(pipe_, buffer.data(), buffer.size());
      if (size < 0 && errno == EINTR) continue;
      if (size <= 0) return std::nullopt;
      heard.append(buffer.data(), static_cast<std::size_t>(size));
    }
    heard.pop_back();
    return heard;
  }

 private:
  [[noreturn]] static void fail(int cause) {
    throw std::system_error(cause, std::generic_category(), "cannot start a process");
  }

  pid_t id_ = -1;
  int pipe_ = -1;
};

}  // namespace

std::optional<std::string> run_isolated(const std::function<std::string()>& work,
                                        std::chrono::seconds patience) {
  return Child(work).listen(patience);
}

}  // namespace dovetail
