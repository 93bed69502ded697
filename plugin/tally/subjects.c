#include "subjects.h"

#include <string.h>

static int compare_name(const void *name, const void *subject) {
  return strcmp(name, (*(struct subject *const *)subject)->name.text);
}

struct subject *subjects_find(const subject_list *subjects,
                              const struct name *name) {
  size_t index = array_lower_bound(subjects, name->text, compare_name);
  return index < subjects->count &&
                 compare_name(name->text, &subjects->items[index]) == 0
             ? subjects->items[index]
             : NULL;
}

struct subject *subjects_get(subject_list *subjects, enum subject_kind kind,
                             const struct name *name) {
  struct subject *subject = subjects_find(subjects, name);
  if (subject)
    return subject;

  size_t index = array_lower_bound(subjects, name->text, compare_name);
  subject = calloc(1, sizeof *subject);
  if (!subject || !array_insert(subjects, index)) {
    free(subject);
    return NULL;
  }
  subject->name = *name;
  subject->kind = kind;
  return subjects->items[index] = subject;
}

void subjects_remove(subject_list *subjects, struct subject *subject) {
  size_t index = array_lower_bound(subjects, subject->name.text, compare_name);

  free(subject->resources.items);
  free(subject);
  memmove(subjects->items + index, subjects->items + index + 1,
          (--subjects->count - index) * sizeof(struct subject *));
}

void subjects_begin_read(const subject_list *subjects) {
  for (size_t i = 0; i < subjects->count; i++) {
    struct subject *subject = subjects->items[i];
    memset(&subject->read, 0, sizeof subject->read);
    for (size_t j = 0; j < subject->resources.count; j++)
      subject->resources.items[j].objects = 0;
  }
}

void subjects_clear(subject_list *subjects) {
  while (subjects->count)
    subjects_remove(subjects, subjects->items[subjects->count - 1]);
  free(subjects->items);
}
