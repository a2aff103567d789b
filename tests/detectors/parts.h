/* SPDX-License-Identifier: GPL-2.0 */
/* The experiments. Each prints Markdown tables for the @count data sets in @inputs. */
#ifndef PARTS_H
#define PARTS_H

#include "input.h"

/* The rows of the comparisons. */
enum {
	N_TRANSFORM,
	FINESSE,
	PUBLISHED,
	VECTOR,
	DEFAULT,
	NR_DETECTORS
};

void report_speed(const struct input *inputs, int count);
void report_accuracy(const struct input *inputs, int count);
void report_system(const struct input *inputs, int count);
void report_headroom(const struct input *inputs, int count);
void report_variants(const struct input *inputs, int count);

/* @columns are separated by " | ". The first @labels of them hold text, the others numbers. */
void start_table(const char *title, int labels, const char *columns);
/* A column of text, and one of numbers for each data set. */
void start_table_of_sets(const char *title, const char *label, const struct input *inputs,
			 int count);
/* Fills @buffer with @chunks of @bytes, in equal shares from the data sets. */
void sample_inputs(const struct input *inputs, int count, u8 *buffer, size_t bytes, size_t chunks);

#endif
