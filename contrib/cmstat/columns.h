/* What can be shown of a row. */
#ifndef RDMA_CMSTAT_COLUMNS_H
#define RDMA_CMSTAT_COLUMNS_H

#include "row.h"

enum column {
  COLUMN_LINK,
  COLUMN_LOCAL,
  COLUMN_REMOTE,
  COLUMN_OWNER,
  /* From here to COLUMN_NETDEV: the default in JSON. */
  COLUMN_DEVICE,
  COLUMN_PORT,
  COLUMN_ID,
  COLUMN_STATE,
  COLUMN_PORT_SPACE,
  COLUMN_ROLE,
  COLUMN_SERVICE,
  COLUMN_MODULE,
  COLUMN_PID,
  COLUMN_PROCESS,
  COLUMN_LOCAL_ADDRESS,
  COLUMN_LOCAL_PORT,
  COLUMN_REMOTE_ADDRESS,
  COLUMN_REMOTE_PORT,
  COLUMN_QPN,
  COLUMN_QP_TYPE,
  COLUMN_TRANSPORT,
  COLUMN_NETDEV,
  COLUMN_QP_STATE,
  COLUMN_CGROUP,
  COLUMN_RULE,
  COLUMN_AGE,
  COLUMN_COUNT
};

struct column_info {
  const char *name;
  const char *help;
  bool is_number;
};

extern const struct column_info columns[COLUMN_COUNT];

enum { CELL_SIZE = 4200 }; /* a path and a little more */

/* The cell's text, perhaps in `buffer`, or NULL if the row has none. */
const char *cell_text(enum column column, const struct row *row,
                      nanoseconds now, char buffer[CELL_SIZE]);

#endif
