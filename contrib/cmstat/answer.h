/* What --health says, as text or as JSON. */
#ifndef RDMA_CMSTAT_ANSWER_H
#define RDMA_CMSTAT_ANSWER_H

#include "json.h"

#include "rdma_cm/problems.h"
#include "rdma_cm/text.h"

/* These are the exit statuses too. */
enum status { STATUS_OK, STATUS_WARNING, STATUS_CRITICAL, STATUS_UNKNOWN };

struct answer {
  enum status status;
  struct error summary;
  ARRAY(struct listed_problem {
    const struct problem *problem;
    /* From saved files: the host whose words these are, and all that have it.
     */
    const char *host;
    const string_list *hosts;
  })
  problems; /* the gravest first */
};

/* Sets the status, and replaces the summary unless all is well. `blindness` is
 * why an outage could have gone unseen, or NULL. */
void answer_settle(struct answer *answer, const char *blindness);

/* Gives its status. */
int print_answer(const struct answer *answer, bool json);

/* The members of its JSON object. */
void write_answer(struct json *json, const struct answer *answer);

#endif
