/* Finds, once for each read, the subjects that IDs will be counted under, so
 * that counting an ID needs no name. */
#ifndef RDMA_CM_TALLY_DIRECTORY_H
#define RDMA_CM_TALLY_DIRECTORY_H

#include "caps.h"

enum { MAX_SUMS = 4 }; /* host, service, owner, cgroup */

struct module_subject {
  const char *module;
  struct subject *subject;
};

struct directory {
  const struct tally_options *options;
  subject_list subjects;

  /* For this read. */
  const rule_list *rules;
  bool has_owners;
  bool has_cgroups;
  struct subject *host;
  subject_list services; /* by rule, then `other`; NULL until one is needed */
  subject_list ports;    /* of the device in hand, then `any` */
  ARRAY(struct module_subject) modules;
  ARRAY(const struct process *) owners; /* by address */
  claim_list processes;                 /* by process, then `unknown` */
  claim_list cgroups;                   /* by process */
};

/* Gives 0 or -ENOMEM. */
int directory_begin_read(struct directory *directory,
                         const struct snapshot *snapshot,
                         const rule_list *rules);
void directory_clear(struct directory *directory);

/* Fills in the device's own subject, and takes it in hand. Gives 0 or
 * -ENOMEM. */
int directory_open_device(struct directory *directory,
                          const struct device *device);

/* NULL if ports are not reported. */
struct subject *directory_port(const struct directory *directory,
                               const struct device *device, uint32_t port);

/* NULL if out of memory. */
struct subject *directory_service(struct directory *directory,
                                  const struct tracked_id *tracked);

/* The sums that an ID counts in, host and service first. Gives how many, or 0
 * if out of memory. */
size_t directory_sums(struct directory *directory,
                      const struct tracked_id *tracked,
                      struct subject *sums[MAX_SUMS]);

#endif
