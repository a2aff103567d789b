// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <syslog.h>
#include <unistd.h>

#include "kmsg.h"

#define PREFIX "device-mapper: "
/* The kernel refuses a shorter read. */
#define RECORD_BYTES 8192

static int kmsg = -1;

void kmsg_mark(void)
{
	if (kmsg < 0)
		kmsg = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	lseek(kmsg, 0, SEEK_END);
}

/* A record is "priority,sequence,time,flags;message\n". */
static const char *reason_in(char *record)
{
	char *message = strchr(record, ';');

	if (!message || atoi(record) > LOG_WARNING || strncmp(++message, PREFIX, strlen(PREFIX)))
		return NULL;
	*strchrnul(message, '\n') = 0;
	/* This follows every refused table, and adds nothing. */
	if (strstr(message, "error adding target to table"))
		return NULL;
	return message + strlen(PREFIX);
}

struct string kmsg_reasons(void)
{
	struct string reasons = { "" };
	char record[RECORD_BYTES + 1];
	ssize_t length;

	/* EPIPE only says that some records were overwritten. */
	while ((length = read(kmsg, record, RECORD_BYTES)) > 0 || (length && errno == EPIPE)) {
		const char *reason;

		record[max(length, 0)] = 0;
		reason = reason_in(record);
		if (reason)
			reasons = string_of("%s\nkernel: %s", reasons.text, reason);
	}
	return reasons;
}
