/* Submits batch jobs far faster than one sbatch each, and prints their ids.
 *
 * Standard input has a line per job: TASKS MINUTES NODES UID GID ACCOUNT [OPTION=VALUE]...
 * NODES is 0 for any number, and ACCOUNT is - for the user's default. See set_option(). */
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurm_version.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char* environment[] = {"PATH=/usr/bin:/bin", NULL};

static bool set_option(job_desc_msg_t* job, const char* name, char* value) {
  const struct {
    const char* name;
    char** field;
  } texts[] = {{"partition", &job->partition}, {"reservation", &job->reservation},
               {"constraint", &job->features}, {"exclude", &job->exc_nodes},
               {"nodelist", &job->req_nodes},  {"array", &job->array_inx},
               {"tres", &job->tres_per_node}};
  for (size_t i = 0; i < sizeof texts / sizeof *texts; ++i) {
    if (strcmp(name, texts[i].name) == 0) {
      *texts[i].field = value;
      return true;
    }
  }
  const unsigned long number = strtoul(value, NULL, 10);
  if (strcmp(name, "cpus-per-task") == 0) {
    job->cpus_per_task = job->pn_min_cpus = (uint16_t)number;
    job->min_cpus = job->num_tasks * job->cpus_per_task;
    job->bitflags |= JOB_CPUS_SET;
  } else if (strcmp(name, "mem") == 0) {
    job->pn_min_memory = number;
  } else if (strcmp(name, "exclusive") == 0) {
    job->shared = JOB_SHARED_NONE;
  } else {
    return false;
  }
  return true;
}

static bool parse(char* line, job_desc_msg_t* job, char account[static 64]) {
  unsigned nodes = 0;
  int length = 0;
  slurm_init_job_desc_msg(job);
  /* NOLINTNEXTLINE(cert-err34-c) */
  if (sscanf(line, "%u %u %u %u %u %63s%n", &job->num_tasks, &job->time_limit, &nodes,
             &job->user_id, &job->group_id, account, &length) != 6) {
    return false;
  }
  job->name = "bulk";
  job->work_dir = "/";
  job->std_out = "/dev/null";
  job->script = "#!/bin/sh\nexec sleep 3600\n";
  job->environment = environment;
  job->env_size = 1;
  job->min_cpus = job->num_tasks;
  job->bitflags |= JOB_NTASKS_SET;
  if (nodes != 0) {
    job->min_nodes = job->max_nodes = nodes;
  }
  if (strcmp(account, "-") != 0) {
    job->account = account;
  }
  char* rest = line + length;
  for (char* name = NULL; (name = strtok_r(rest, " =\n", &rest)) != NULL;) {
    char* value = strtok_r(rest, " \n", &rest);
    if (value == NULL || !set_option(job, name, value)) {
      return false;
    }
  }
  return true;
}

int main(void) {
  char line[1024];
  slurm_init(NULL);
  while (fgets(line, sizeof(line), stdin) != NULL) {
    job_desc_msg_t job;
    char account[64];
    submit_response_msg_t* response = NULL;
    if (!parse(line, &job, account)) {
      fprintf(stderr, "bulk: not TASKS MINUTES NODES UID GID ACCOUNT [OPTION=VALUE]...: %s\n",
              line);
      return 2;
    }
    if (slurm_submit_batch_job(&job, &response) != SLURM_SUCCESS) {
      slurm_perror("bulk");
      return 1;
    }
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    printf("%u\n", response->step_id.job_id);
#else
    printf("%u\n", response->job_id);
#endif
    slurm_free_submit_response_response_msg(response);
  }
  return 0;
}
