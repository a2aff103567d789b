// SPDX-License-Identifier: GPL-2.0
/* The three kinds of dm status. None waits for I/O or for a message. */
#include "target.h"

static void emit_info(struct odess_instance *instance, char *result, unsigned int maxlen)
{
	struct odess_volume *vol = odess_instance_volume(instance);
	u64 counters[ODESS_NR_COUNTERS];
	unsigned int sz = 0;

	if (!vol) {
		DMEMIT("inactive");
		return;
	}
	odess_read_counters(vol, counters);
	DMEMIT("%s %llu/%llu %llu %llu/%llu ", odess_mode_name(odess_mode(vol)),
	       counters[ODESS_COUNTER_used_bytes], counters[ODESS_COUNTER_device_bytes],
	       counters[ODESS_COUNTER_free_bytes], counters[ODESS_COUNTER_logical_bytes],
	       counters[ODESS_COUNTER_size_bytes]);
	DMEMIT("%s", odess_failure(vol) ?: "-");
}

/* Appends to the @sz bytes of @result, and returns their new number. */
static unsigned int emit_options(const struct odess_options *options, char before, char between,
				 char *result, unsigned int sz, unsigned int maxlen)
{
	char text[ODESS_OPTION_TEXT];
	enum odess_option option;

	for (option = 0; option < ODESS_NR_OPTIONS; option++) {
		if (!(options->given & BIT(option)))
			continue;
		odess_option_print(option, options->value[option], text);
		DMEMIT("%c%s%c%s", before, odess_option_name(option), between, text);
	}
	return sz;
}

void odess_status(struct dm_target *ti, status_type_t type, unsigned int flags, char *result,
		  unsigned int maxlen)
{
	struct odess_target *target = ti->private;
	unsigned int sz = 0;

	switch (type) {
	case STATUSTYPE_INFO:
		emit_info(target->instance, result, maxlen);
		break;
	case STATUSTYPE_TABLE:
		DMEMIT("%s", target->dev->name);
		if (target->options.given)
			DMEMIT(" %u", 2 * hweight32(target->options.given));
		emit_options(&target->options, ' ', ' ', result, sz, maxlen);
		break;
	case STATUSTYPE_IMA:
		DMEMIT_TARGET_NAME_VERSION(ti->type);
		DMEMIT(",device=%s,uuid=%pU", target->dev->name, target->instance->probed.uuid);
		sz = emit_options(&target->options, ',', '=', result, sz, maxlen);
		DMEMIT(";");
		break;
	}
}
