/* Puts all that can be matched into the shape of an ID. */
#include "rdma_cm/filter.h"

struct candidate candidate_of_id(const struct device *device,
                                 const struct tracked_id *tracked) {
  return (struct candidate){.id = tracked->id,
                            .process = tracked->process,
                            .device = device->info.name,
                            .netns = device->netns,
                            .role = tracked->role,
                            .is_up = tracked->is_up,
                            .is_stuck = tracked->is_stuck};
}

static struct candidate of_owner(const struct device *device,
                                 const char *module,
                                 const struct process *process) {
  return (struct candidate){.id = {.module = module,
                                   .port = PORT_ANY,
                                   .state = CM_STATE_COUNT,
                                   .port_space = SPACE_UNKNOWN},
                            .process = process,
                            .device = device->info.name,
                            .netns = device->netns,
                            .role = ROLE_COUNT};
}

struct candidate candidate_of_qp(const struct device *device,
                                 const struct tracked_qp *tracked) {
  struct candidate candidate =
      of_owner(device, tracked->qp.module, tracked->process);
  candidate.id.port = tracked->qp.port;
  candidate.id.qp_number = tracked->qp.number;
  candidate.id.qp_type = tracked->qp.type;
  return candidate;
}

struct candidate candidate_of_domain(const struct device *device,
                                     const struct tracked_domain *tracked) {
  return of_owner(device, tracked->domain.module, tracked->process);
}

struct candidate candidate_of_session(const struct session *session) {
  bool has_device = session->device[0];
  return (struct candidate){
      .id = {.module = session->module,
             .port = has_device ? session->port : PORT_ANY,
             .local = session->local,
             .remote = session->remote,
             .state = CM_STATE_COUNT,
             .port_space = SPACE_TCP},
      .device = has_device ? session->device : NULL,
      .role = ROLE_CLIENT};
}

struct candidate candidate_of_outcome(const struct outcome *outcome) {
  return (struct candidate){.id = outcome->id,
                            .process = outcome->process,
                            .device =
                                outcome->device[0] ? outcome->device : NULL,
                            .role = outcome->role};
}

struct candidate candidate_of_service(const char *name) {
  return (struct candidate){
      .id = {.state = CM_STATE_COUNT, .port_space = SPACE_COUNT},
      .service = name,
      .role = ROLE_COUNT};
}
