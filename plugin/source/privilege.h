#ifndef RDMA_CM_SOURCE_PRIVILEGE_H
#define RDMA_CM_SOURCE_PRIVILEGE_H

#include <linux/capability.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The advice for a process that is refused although it has CAP_SYS_ADMIN. */
#define POLICY_ADVICE                                                          \
  "this process has that, so SELinux, a system call filter or a user "         \
  "namespace is in the way; look in the audit log"

static inline bool has_sys_admin(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

  return syscall(SYS_capget, &header, sets) == 0 &&
         sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

#endif
