/* SPDX-License-Identifier: GPL-2.0 */
/* A volume's counters, for people and for programs. */
#ifndef ODESS_REPORT_H
#define ODESS_REPORT_H

#include "active.h"
#include "json.h"

/* Of the space that writes can take. */
double percent_full(const struct active *volume);
/* As in "3.21x": data other than zeros, over all the space used. */
struct word ratio_text(const struct active *volume);

/* What each stage saved. This needs only the counters. */
void print_savings(const struct active *volume);
void print_summary(const struct active *volume);

struct json_object *volume_json(const struct active *volume);
void print_metrics(const struct active *volumes, size_t count);

#endif
