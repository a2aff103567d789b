// SPDX-License-Identifier: GPL-2.0
/*
 * starve NAME SECTORS DEVICE
 *
 * Loads and resumes an odess table again and again, while the kernel fails one allocation of that
 * call: each of the first ones in turn, then ever fewer. Prints how many calls failed. It needs
 * CONFIG_FAULT_INJECTION, and makes the ioctls itself so that nothing else is hit.
 */
#include <linux/dm-ioctl.h>
#include <sys/ioctl.h>

#include "common.h"

/* The ones before this many are all tried. */
#define DENSITY 8

static int control, fail_nth;
static char **arguments;

static void arm(unsigned int nth)
{
	dprintf(fail_nth, "%u", nth);
}

/* Disarms, and returns whether the failure was reached. */
static bool was_hit(void)
{
	char left[16] = "";

	if (pread(fail_nth, left, sizeof(left) - 1, 0) <= 0)
		err(BAD_SETUP, "fail-nth");
	arm(0);
	return !atoi(left);
}

static int dm_call(unsigned long command)
{
	struct {
		struct dm_ioctl header;
		struct dm_target_spec target;
		char parameters[256];
	} call = {
		.header = { .version = { DM_VERSION_MAJOR },
			    .data_size = sizeof(call),
			    .data_start = sizeof(call.header),
			    .target_count = command == DM_TABLE_LOAD },
		.target = { .length = number_in(arguments[2]), .target_type = "odess" },
	};

	snprintf(call.header.name, sizeof(call.header.name), "%s", arguments[1]);
	snprintf(call.parameters, sizeof(call.parameters), "%s", arguments[3]);
	return ioctl(control, command, &call);
}

static void must_call(unsigned long command)
{
	/* udev may have the device open for a moment. */
	while (dm_call(command))
		if (errno != EBUSY || usleep(100000))
			err(IO_ERROR, "dm command %lu", _IOC_NR(command));
}

/* Gives the device its disk first: we are not testing how the block layer makes one. */
static void prepare(unsigned long command)
{
	must_call(DM_DEV_CREATE);
	must_call(DM_TABLE_LOAD);
	if (command == DM_TABLE_LOAD)
		must_call(DM_TABLE_CLEAR);
}

static unsigned int starve(unsigned long command)
{
	unsigned int failures = 0;
	bool hit = true;

	for (unsigned int nth = 1; hit; nth += 1 + nth / DENSITY) {
		prepare(command);
		arm(nth);
		failures += !!dm_call(command);
		hit = was_hit();
		must_call(DM_DEV_REMOVE);
	}
	return failures;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(BAD_SETUP, "usage: NAME SECTORS DEVICE");
	arguments = argv;
	control = open_or_exit("/dev/mapper/control", O_RDWR);
	fail_nth = open_or_exit("/proc/thread-self/fail-nth", O_RDWR);
	printf("%u\n", starve(DM_TABLE_LOAD) + starve(DM_DEV_SUSPEND));
	return 0;
}
