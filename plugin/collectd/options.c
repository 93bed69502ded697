#include "options.h"

static struct option_value convert(const oconfig_value_t *value) {
  if (value->type == OCONFIG_TYPE_STRING)
    return (struct option_value){VALUE_TEXT, .text = value->value.string};
  if (value->type == OCONFIG_TYPE_NUMBER)
    return (struct option_value){VALUE_NUMBER, .number = value->value.number};
  return (struct option_value){VALUE_FLAG, .flag = value->value.boolean};
}

int option_apply(struct settings *settings, const oconfig_item_t *item,
                 struct error *error) {
  size_t count = (size_t)item->values_num;

  if (item->children_num > 0)
    return error_set(error, "option %s: expected a value, not a block",
                     item->key);
  struct option_value *values = calloc(count + 1, sizeof *values);
  if (!values)
    return error_set(error, "out of memory");
  for (size_t i = 0; i < count; i++)
    values[i] = convert(&item->values[i]);
  int status = settings_set(settings, item->key, values, count, error);
  free(values);
  return status;
}
