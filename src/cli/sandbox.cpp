#include "cli/sandbox.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>

namespace dovetail::cli {
namespace {

void require_call(bool worked, const char* what) {
  if (!worked) throw std::system_error(errno, std::generic_category(), what);
}

sockaddr_in loopback_address(std::uint32_t host, std::uint16_t port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(port),
          .sin_addr = {htonl(INADDR_LOOPBACK - 1 + host)}};
}

ifreq interface_request(std::string_view name) {
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  return request;
}

/// Only root may have a network of its own, but any user may be root of a namespace.
void enter_user_namespace() {
  const std::string user = fmt::format("{0} {0} 1", geteuid());
  const std::string group = fmt::format("{0} {0} 1", getegid());
  const auto tell = [](const std::string& file, const std::string& text) {
    return (std::ofstream("/proc/self/" + file) << text << std::flush).good();
  };
  // Otherwise those files belong to root.
  prctl(PR_SET_DUMPABLE, 1);
  require_call(unshare(CLONE_NEWUSER) == 0 && tell("setgroups", "deny") && tell("uid_map", user) &&
                   tell("gid_map", group),
               "this system gives a private network only to root");
}

}  // namespace

void enter_private_network() {
  if (geteuid() != 0) enter_user_namespace();
  require_call(unshare(CLONE_NEWNET) == 0, "cannot make a private network");
  const int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  ifreq up = interface_request("lo");
  up.ifr_flags = IFF_UP;
  // Slurm resolves no address at all on a host that has only 127.0.0.1.
  ifreq alias = interface_request("lo:1");
  const sockaddr_in second = loopback_address(2, 0);
  std::memcpy(&alias.ifr_addr, &second, sizeof second);
  require_call(ioctl(control, SIOCSIFFLAGS, &up) == 0 && ioctl(control, SIOCSIFADDR, &alias) == 0,
               "cannot set up the private network");
  close(control);
}

void listen_in_silence(std::uint16_t port) {
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address = loopback_address(1, port);
  require_call(bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
                   listen(listener, SOMAXCONN) == 0,
               "cannot listen on the private network");
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "trial-XXXXXX";
  require_call(mkdtemp(name.data()) != nullptr, "cannot make a temporary folder");
  path_ = std::filesystem::absolute(name);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Program::Program(std::vector<std::string> words, std::filesystem::path output)
    : output_(std::move(output)) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  id_ = fork();
  require_call(id_ >= 0, "cannot start a process");
  if (id_ != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const int file = open(output_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (dup2(file, STDOUT_FILENO) >= 0 && dup2(file, STDERR_FILENO) >= 0)
    execvp(arguments.front(), arguments.data());
  std::perror(("error: cannot run " + words.front()).c_str());
  _exit(EXIT_FAILURE);
}

Program::~Program() {
  if (id_ != 0) kill(id_, SIGKILL);
  reap(0);
}

void Program::reap(int options) {
  if (id_ != 0 && waitpid(id_, &status_, options) != 0) id_ = 0;
}

bool Program::runs() {
  reap(WNOHANG);
  return id_ != 0;
}

bool Program::succeeds() {
  reap(0);
  return status_ == 0;
}

std::string Program::output() const {
  std::ostringstream text;
  text << std::ifstream(output_).rdbuf();
  return text.str();
}

}  // namespace dovetail::cli
