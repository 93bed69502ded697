#include "names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* "port-", this, a dash and a 32-bit number make 63. */
enum { LONGEST_DEVICE_NAME = 47, HASHED_NAME_STEM = 38 };

static bool is_safe(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         (c >= '0' && c <= '9') || c == '_' || c == '-';
}

static void append(struct name *name, const char *text, size_t length) {
  size_t used = strlen(name->text);
  for (size_t i = 0; i < length && text[i] && used < NAME_SIZE - 1; i++)
    name->text[used++] = (char)(is_safe(text[i]) ? text[i] : '_');
  name->text[used] = '\0';
}

struct name name_of_part(const char *prefix, const char *text, size_t length) {
  struct name name = {""};
  append(&name, prefix, SIZE_MAX);
  append(&name, "-", SIZE_MAX);
  append(&name, text, length);
  return name;
}

struct name name_of(const char *prefix, const char *text) {
  return name_of_part(prefix, text, SIZE_MAX);
}

static uint32_t fnv1a(const char *text) {
  uint32_t hash = 2166136261U;
  for (; *text; text++)
    hash = (hash ^ (unsigned char)*text) * 16777619U;
  return hash;
}

static struct name with_device(const char *prefix, const char *device) {
  size_t safe_length = 0;
  while (is_safe(device[safe_length]))
    safe_length++;
  if (!device[safe_length] && safe_length <= LONGEST_DEVICE_NAME)
    return name_of(prefix, device);

  struct name name = name_of_part(prefix, device, HASHED_NAME_STEM);
  char hash[sizeof "_01234567"];
  snprintf(hash, sizeof hash, "_%08" PRIx32, fnv1a(device));
  append(&name, hash, SIZE_MAX);
  return name;
}

struct name name_of_device(const char *device) {
  return with_device("device", device);
}

struct name name_of_port(const char *device, uint32_t port) {
  struct name name = with_device("port", device);
  char suffix[sizeof "-4294967295"] = "-any";
  if (port != PORT_ANY)
    snprintf(suffix, sizeof suffix, "-%" PRIu32, port);
  append(&name, suffix, SIZE_MAX);
  return name;
}
