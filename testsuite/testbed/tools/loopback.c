/* Preloaded into Slurm's programs, so that a private cluster listens on loopback only. Slurm itself
 * can bind either to every address or to that of the host's name, which may be a public one.
 * A backup controller has the primary's port, and with SECOND_LOOPBACK set takes 127.0.0.2. */
#include <arpa/inet.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr* addr, socklen_t len) {
  struct sockaddr_in local;
  if (addr != NULL && addr->sa_family == AF_INET && len >= sizeof(local)) {
    local = *(const struct sockaddr_in*)addr;
    if (local.sin_addr.s_addr == htonl(INADDR_ANY)) {
      local.sin_addr.s_addr = htonl(INADDR_LOOPBACK + (getenv("SECOND_LOOPBACK") != NULL ? 1 : 0));
    }
    return (int)syscall(SYS_bind, fd, &local, sizeof(local));
  }
  return (int)syscall(SYS_bind, fd, addr, len);
}
