/* The model's devices and IDs. It allocates with reallocarray alone, which
 * tests never make fail. */
#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct model_kernel kernel;

static void *resized(void *memory, size_t count, size_t size) {
  memory = reallocarray(memory, count, size);
  if (!memory)
    abort();
  return memory;
}

void model_reload(void) {
  while (kernel.device_count)
    model_remove_device(kernel.devices[kernel.device_count - 1]);
  kernel.next_index = 0;
  kernel.generation++;
}

void model_reset(uint64_t seed) {
  model_reload();
  kernel = (struct model_kernel){.queue_limit = 128, .random_state = seed};
}

uint32_t model_random(uint32_t bound) {
  kernel.random_state =
      kernel.random_state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)((kernel.random_state >> 32) * bound >> 32);
}

struct model_device *model_add_device(const char *name, uint32_t last_port) {
  struct model_device *device = resized(NULL, 1, sizeof *device);
  *device = (struct model_device){.index = kernel.next_index++,
                                  .last_port = last_port,
                                  .protocol = "roce",
                                  .ethernet_ports = UINT32_MAX};
  snprintf(device->name, sizeof device->name, "%s", name);
  return kernel.devices[kernel.device_count++] = device;
}

void model_remove_device(struct model_device *device) {
  size_t kept = 0;
  for (size_t i = 0; i < kernel.device_count; i++)
    if (kernel.devices[i] != device)
      kernel.devices[kept++] = kernel.devices[i];
  kernel.device_count = kept;
  free(device->ids);
  free(device->pds);
  free(device);
}

struct model_device *model_find_device(uint32_t index) {
  for (size_t i = 0; i < kernel.device_count; i++)
    if (kernel.devices[i]->index == index)
      return kernel.devices[i];
  return NULL;
}

size_t model_position(const struct model_device *device, uint64_t number) {
  size_t low = 0;
  size_t high = device->id_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (device->ids[middle].number < number)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

struct model_id *model_add_id(struct model_device *device, struct model_id id) {
  size_t place;
  do {
    id.number = device->next_number++;
    place = model_position(device, id.number);
  } while (place < device->id_count && device->ids[place].number == id.number);

  if (device->id_count == device->id_capacity) {
    device->id_capacity = 2 * device->id_capacity + 64;
    device->ids = resized(device->ids, device->id_capacity, sizeof id);
  }
  memmove(device->ids + place + 1, device->ids + place,
          (device->id_count++ - place) * sizeof id);
  id.born_at = id.changed_at = kernel.ticks;
  id.space = id.space ? id.space : MODEL_TCP;
  device->ids[place] = id;
  return &device->ids[place];
}

void model_add_ids(struct model_device *device, size_t count,
                   struct model_id id) {
  for (size_t i = 0; i < count; i++)
    model_add_id(device, id);
}

void model_remove_ids(struct model_device *device, size_t first, size_t count) {
  if (count == 0)
    return;
  device->id_count -= count;
  memmove(device->ids + first, device->ids + first + count,
          (device->id_count - first) * sizeof *device->ids);
}

void model_add_qp(struct model_device *device, struct model_qp qp) {
  device->qps[device->qp_count++] = qp;
}

void model_remove_qp(struct model_device *device, uint32_t number) {
  size_t kept = 0;
  for (size_t i = 0; i < device->qp_count; i++)
    if (device->qps[i].number != number)
      device->qps[kept++] = device->qps[i];
  device->qp_count = kept;
}

struct model_pd *model_add_pd(struct model_device *device, struct model_pd pd) {
  pd.number = device->next_pd_number++;
  device->pds = resized(device->pds, device->pd_count + 1, sizeof pd);
  device->pds[device->pd_count] = pd;
  return &device->pds[device->pd_count++];
}

void model_remove_pds(struct model_device *device, size_t first, size_t count) {
  device->pd_count -= count;
  memmove(device->pds + first, device->pds + first + count,
          (device->pd_count - first) * sizeof *device->pds);
}
