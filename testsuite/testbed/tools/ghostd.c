/* One process that answers for any number of compute nodes. Nothing is executed: a job "runs"
 * until it is cancelled or reaches its time limit.
 *
 * Usage: ghostd PORT */
#include "config.h"
#include "dovetail_config.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/common/forward.h"
#include "src/common/read_config.h"
#include "src/common/slurm_protocol_api.h"
#include "src/common/slurm_protocol_defs.h"
#include "src/common/xmalloc.h"

#if DOVETAIL_SLURM_RELEASE >= 2505
#include "src/interfaces/conn.h"
#endif
#if DOVETAIL_SLURM_RELEASE >= 2311
#include "src/interfaces/select.h"
#include "src/interfaces/topology.h"
#elif DOVETAIL_SLURM_RELEASE == 2302
#include "src/interfaces/route.h"
#include "src/interfaces/switch.h"
#endif

struct caller {
  slurm_addr_t address;
#if DOVETAIL_SLURM_RELEASE >= 2505
  void* connection;
#else
  int fd;
#endif
};

#if DOVETAIL_SLURM_RELEASE >= 2505

#if DOVETAIL_SLURM_RELEASE >= 2511
#define CONNECTION_OF(message) (message)->conn
#else
#define CONNECTION_OF(message) (message)->tls_conn
#endif

static bool pick_up(int listener, struct caller* caller) {
  caller->connection = slurm_accept_msg_conn(listener, &caller->address);
  return caller->connection != NULL;
}

static bool receive(struct caller* caller, slurm_msg_t* message) {
  char* bytes = NULL;
  size_t size = 0;
  const int timeout_ms = slurm_conf.msg_timeout * 1000;
  if (slurm_msg_recvfrom_timeout(caller->connection, &bytes, &size, timeout_ms) < 0) {
    return false;
  }
  buf_t* buffer = create_buf(bytes, size);
  CONNECTION_OF(message) = caller->connection;
  const int fd = conn_g_get_fd(caller->connection);
  const int status = slurm_unpack_msg_and_forward(message, &caller->address, fd, buffer);
  FREE_NULL_BUFFER(buffer);
  return status == SLURM_SUCCESS;
}

static void hang_up(struct caller* caller, slurm_msg_t* message) {
  CONNECTION_OF(message) = NULL;
  conn_g_destroy(caller->connection, true);
}

#else

static bool pick_up(int listener, struct caller* caller) {
  caller->fd = slurm_accept_msg_conn(listener, &caller->address);
  return caller->fd >= 0;
}

static bool receive(struct caller* caller, slurm_msg_t* message) {
  return slurm_receive_msg_and_forward(caller->fd, &caller->address, message) == SLURM_SUCCESS;
}

static void hang_up(struct caller* caller, slurm_msg_t* message) {
  (void)message;
  close(caller->fd);
}

#endif

/* To slurmctld, "already complete" means that the job is gone and its epilog has run. */
static int answer_to(const slurm_msg_t* message) {
  switch (message->msg_type) {
    case REQUEST_TERMINATE_JOB:
    case REQUEST_KILL_TIMELIMIT:
    case REQUEST_KILL_PREEMPTED:
      return ESLURMD_KILL_JOB_ALREADY_COMPLETE;
    default:
      return SLURM_SUCCESS;
  }
}

static void* serve(void* argument) {
  struct caller* caller = argument;
  slurm_msg_t* message = xmalloc(sizeof(*message));
  slurm_msg_t_init(message);
  if (receive(caller, message)) {
    slurm_send_rc_msg(message, answer_to(message));
  }
  hang_up(caller, message);
  slurm_free_msg(message);
  xfree(caller);
  return NULL;
}

/* Later releases no longer load on demand the plugins that unpack and forward messages. */
static void start_slurm(void) {
  slurm_init(NULL);
#if DOVETAIL_SLURM_RELEASE >= 2311
  topology_g_init();
#elif DOVETAIL_SLURM_RELEASE == 2302
  route_init();
  switch_init(false);
#endif
#if DOVETAIL_SLURM_RELEASE >= 2311 && DOVETAIL_SLURM_RELEASE < 2505
  select_g_init(false);
#endif
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: ghostd PORT\n", stderr);
    return 2;
  }
  signal(SIGPIPE, SIG_IGN);
  start_slurm();
  const int listener = slurm_init_msg_engine_port((uint16_t)strtoul(argv[1], NULL, 10));
  if (listener < 0) {
    perror("ghostd: cannot listen");
    return 1;
  }
  for (;;) {
    struct caller* caller = xmalloc(sizeof(*caller));
    pthread_t thread;
    if (!pick_up(listener, caller)) {
      xfree(caller);
    } else if (pthread_create(&thread, NULL, serve, caller) == 0) {
      pthread_detach(thread);
    } else {
      serve(caller);
    }
  }
}
