// Running Slurm's daemons where they can reach no other host, and leave nothing behind.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace dovetail::cli {

/// Moves this process, which must have one thread, to a network of its own with only a loopback.
void enter_private_network();

/// Until this process ends, connections to the port on 127.0.0.1 succeed and get no answer.
void listen_in_silence(std::uint16_t port);

/// A folder that only this user can enter, and that goes with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// A program that is killed with this object, or with this process.
class Program {
 public:
  /// It is looked up in this process's PATH. All that it prints goes to `output`.
  Program(std::vector<std::string> words, std::filesystem::path output);
  ~Program();
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  [[nodiscard]] bool runs();
  /// Waits for its end.
  [[nodiscard]] bool succeeds();
  [[nodiscard]] std::string output() const;

 private:
  void reap(int options);

  std::filesystem::path output_;
  /// Zero once it has ended.
  pid_t id_ = 0;
  int status_ = -1;
};

}  // namespace dovetail::cli
