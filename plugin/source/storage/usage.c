#include "usage.h"

#include "../sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

static int claim_file_systems(struct blocks *blocks, const char *type) {
  struct sysfs_list list;

  sysfs_list_open(&list, AT_FDCWD, "/sys/fs/%s", type);
  while (sysfs_list_next(&list)) {
    struct block *block = blocks_refer(blocks, list.name);
    if (!block)
      continue;
    block->claimed_at = blocks->read;
    if (strcmp(type, "ext4") != 0)
      continue;
    if (block->ext4_inode != list.inode)
      block->ext4_seen_since = time(NULL);
    block->ext4_inode = list.inode;
    block->ext4_at = blocks->read;
  }
  return sysfs_list_close(&list);
}

/* /dev/nvme0n1p2\040(deleted)  partition  8388604  0  -2 */
static int claim_swap(struct blocks *blocks) {
  char table[4096];

  int status = sysfs_text(table, sizeof table, AT_FDCWD, "/proc/swaps");
  for (char *rest = table, *line; !status && (line = strsep(&rest, "\n"));) {
    struct block *block =
        blocks_refer_by_path(blocks, strsep(&line, " \t\\"), true);
    if (block)
      block->swapped_at = blocks->read;
  }
  return status == -ENOENT ? 0 : status;
}

int usage_find_claims(struct blocks *blocks) {
  int status = claim_file_systems(blocks, "ext4");
  if (status == 0)
    status = claim_file_systems(blocks, "xfs");
  return status ? status : claim_swap(blocks);
}

/* Reading the link touches no file system, as stat would. */
static void note_open(struct blocks *blocks, const struct sysfs_list *file) {
  char path[sizeof "/dev/mapper/ (deleted)" + LABEL_SIZE];

  ssize_t length = readlinkat(file->folder, file->name, path, sizeof path - 1);
  path[length < 0 ? 0 : length] = '\0';
  char *remark = strstr(path, " (deleted)");
  if (remark)
    *remark = '\0';
  struct block *block = blocks_refer_by_path(blocks, path, remark != NULL);
  if (block)
    block->opened_at = blocks->read;
}

void usage_find_open(struct blocks *blocks) {
  struct sysfs_list processes;
  struct sysfs_list files;

  sysfs_list_open(&processes, AT_FDCWD, "/proc");
  while (sysfs_list_next(&processes)) {
    if (!isdigit((unsigned char)processes.name[0]))
      continue;
    sysfs_list_open(&files, processes.folder, "%s/fd", processes.name);
    while (sysfs_list_next(&files))
      note_open(blocks, &files);
    sysfs_list_close(&files);
  }
  sysfs_list_close(&processes);
}

/* NOLINTNEXTLINE(misc-no-recursion): it is as deep as the stack of devices */
static void climb(struct blocks *blocks, struct block *block,
                  struct usage *usage, block_list *mounted) {
  block->walk = blocks->walk;
  if (block->mounts.count || block->ext4_at == blocks->read)
    array_push(mounted, block);
  FOR_EACH (mount, &block->mounts)
    strings_add(&usage->mounts, (*mount)->point);
  usage->is_open |= block->opened_at == blocks->read;
  usage->is_held |= block->is.kind == BLOCK_STACKED ||
                    block->swapped_at == blocks->read ||
                    (block->claimed_at == blocks->read && !block->mounts.count);

  FOR_EACH (upper, &block->upper)
    if ((*upper)->walk != blocks->walk) {
      strings_add(&usage->layers, (*upper)->is.label);
      climb(blocks, *upper, usage, mounted);
    }
}

void usage_follow(struct blocks *blocks, struct block *from,
                  struct usage *usage, block_list *mounted) {
  usage_clear(usage);
  mounted->count = 0;
  blocks->walk++;
  if (from)
    climb(blocks, from, usage, mounted);
  strings_sort(&usage->mounts);
}

void usage_clear(struct usage *usage) {
  strings_clear(&usage->mounts);
  strings_clear(&usage->layers);
  *usage = (struct usage){0};
}
