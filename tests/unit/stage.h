/* Sessions, volumes, routes, messages and outcomes do not come over nldev. So
 * tests add them to the rig's readings as plain facts, beside the model's
 * devices and IDs. The lab tests their sources. */
#ifndef TESTS_STAGE_H
#define TESTS_STAGE_H

#include "pager.h"

enum { MOST_SESSIONS = 200 };

struct staged {
  struct session session;
  char name[16];
  char peer[ADDRESS_TEXT_SIZE];
  char own[ADDRESS_TEXT_SIZE];
  const char *volume; /* the WWID of one, or NULL */
  bool is_standby;
  bool is_path_failed;
  bool is_listed;
  struct route route;
  /* Where its one ID is while it is up. */
  struct model_device *device;
  uint32_t port;
};

/* It is listed while a session leads to it. If its disk goes while it is
 * mounted, that is an orphan until it is unmounted, and it returns with a new
 * name. */
struct staged_volume {
  const char *wwid;
  char name[24]; /* at first, the WWID */
  char orphan[24];
  char mount[24]; /* empty while it is not mounted */
  char *mounts[1];
  enum damage damage;
  struct volume_io io;
  const char *array; /* a mirror of two */
};

extern struct stage {
  struct staged_volume volumes[MOST_SESSIONS];
  size_t volume_count;
  struct configured configured[4];
  size_t configured_count;
  const char *denied_by; /* for the next read, as is the next */
  struct removal removal;
  struct staged sessions[MOST_SESSIONS];
  size_t count;
  const char *session_fault;
  struct target_port target_port; /* if it has a subsystem */

  /* The next read alone has these, by device index modulo 64 and by port. */
  struct cm_messages messages[64][3];
  uint64_t refusals; /* on the first port, in every read */
  size_t failures;   /* outcomes in every read; with any, it is tracing */
  struct outcome outcome;
} stage;

int stage_setup(void **state);

/* It is up. The text of `target` and `volume` must last. */
struct staged *stage_session(const char *module, struct model_device *device,
                             uint32_t port, const char *peer,
                             const char *target, const char *volume);

struct staged_volume *stage_volume(const char *wwid);
void stage_mount(const char *wwid, const char *point);
void stage_unmount(const char *wwid);
void stage_io(const char *wwid, enum io_state state);

/* These add or remove its ID too. */
void stage_set(struct staged *staged, enum session_status status);
void stage_remove(struct staged *staged);

/* `nvme disconnect`; and a loss that comes and is given up between two reads.
 */
void stage_disconnect(struct staged *staged);
void stage_drop(struct staged *staged);

/* It goes, and the kernel's log says why. */
void stage_removal(struct staged *staged, enum removal_reason reason);

/* The count, on its port, for the next read. */
uint64_t *stage_count(const struct staged *staged, enum message_group group,
                      enum cm_message message);

void set_port_down(struct model_device *device, uint32_t port, bool is_down);

/* One read after so long; and a read every ten seconds. */
void stage_read(unsigned seconds);
void read_for(unsigned seconds);

#endif
