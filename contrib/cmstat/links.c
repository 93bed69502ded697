#include "links.h"

#include "messages.h"

#include "rdma_cm/devices.h"

#include <stdio.h>

struct link {
  char name[DEVICE_NAME_SIZE];
  bool is_found;
  struct found_device place;
  struct port port;
};

struct links {
  struct nldev *nldev;
  struct device_finder *finder;
  ARRAY(struct link) known;
  nanoseconds known_since;
  struct device given;
};

struct links *links_new(const struct settings *settings) {
  struct links *links = allocated(calloc(1, sizeof *links));
  links->nldev = allocated(nldev_new());
  links->finder = allocated(
      device_finder_new(links->nldev, settings->all_namespaces, NULL));
  return links;
}

void links_free(struct links *links) {
  device_finder_free(links->finder);
  nldev_free(links->nldev);
  free(links->known.items);
  free(links);
}

/* Of the newest link. */
static int ask_port(void *context) {
  struct links *links = context;
  struct link *link = &links->known.items[links->known.count - 1];
  return nldev_get_port(links->nldev, &link->place.info, link->port.number,
                        &link->port.info);
}

static struct link *look_up(struct links *links, const struct outcome *outcome,
                            nanoseconds now) {
  struct link *link = allocated(array_append(&links->known));
  struct device_search search;
  size_t namesakes = 0; /* in different namespaces */

  memcpy(link->name, outcome->device, sizeof link->name);
  link->port.number = outcome->id.port;
  if (device_finder_search(links->finder, now, &search) == 0)
    for (size_t i = 0; i < search.count; i++)
      if (strcmp(search.devices[i].info.name, link->name) == 0) {
        link->place = search.devices[i];
        namesakes++;
      }
  link->is_found = namesakes == 1;
  if (link->is_found &&
      device_finder_visit(links->finder, &link->place, ask_port, links) == 0)
    link->port.state = KNOWN;
  nldev_close(links->nldev);
  return link;
}

const struct device *links_find(struct links *links,
                                const struct outcome *outcome,
                                nanoseconds now) {
  struct link *link = NULL;

  if (!outcome->device[0])
    return NULL;
  if (now - links->known_since >= SECOND) {
    links->known.count = 0;
    links->known_since = now;
  }
  FOR_EACH (known, &links->known)
    if (known->port.number == outcome->id.port &&
        strcmp(known->name, outcome->device) == 0)
      link = known;
  if (!link)
    link = look_up(links, outcome, now);
  if (!link->is_found)
    return NULL;

  links->given = (struct device){
      .info = link->place.info,
      .netns = link->place.netns[0] ? link->place.netns : NULL,
      .ports = {&link->port, 1, 1},
  };
  links->given.info.first_port = link->port.number;
  snprintf(links->given.title, sizeof links->given.title, "%s", link->name);
  return &links->given;
}
