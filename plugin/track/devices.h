/* Follows devices as they come, go, move and fail. */
#ifndef RDMA_CM_TRACK_DEVICES_H
#define RDMA_CM_TRACK_DEVICES_H

#include "watched.h"

#include "rdma_cm/selection.h"

/* Zeroed, it is empty. */
struct devices {
  ARRAY(struct watched *) watched;
  ARRAY(const struct device *) shown; /* the same, for the snapshot */
  bool has_listing;
  unsigned list_failures; /* in a row */
};

void devices_clear(struct devices *devices);

/* Drops what the last snapshot showed only once. */
void devices_begin_read(struct devices *devices);

/* Gives 0 or -ENOMEM. */
int devices_merge(struct devices *devices, const struct device_search *search,
                  const struct selection *selection);

/* Gives whether the list of devices can be relied on, or may stand in. */
bool devices_note_listing(struct devices *devices, int status);

/* The place of this device in a search, or NULL. */
const struct found_device *device_in(const struct device_search *search,
                                     const struct watched *watched);
void device_move(struct watched *watched, const struct found_device *place);

void device_mark_read(struct watched *watched);
void device_mark_failed(struct watched *watched, int error);
void device_mark_gone(struct watched *watched, bool has_vanished);

#endif
