// SPDX-License-Identifier: GPL-2.0
/* Using a volume that may hold anything. Any call may fail, but none may crash or hang. */
#include "../../userspace/fsck/fsck.h"
#include "fuzz.h"

#define PIECE_BYTES ODESS_MIN_SEGMENT_BYTES
/* A job may rightly take long on a volume that claims to be huge. */
#define MAX_STEPS 24

const struct fuzz_target *const fuzz_targets[] = {
	&super_target, &commit_target,	&page_target, &frame_target,
	&delta_target, &options_target, NULL,
};

u64 volumes_opened, volumes_written;

u8 *subject_change(struct subject *subject, u64 address)
{
	subject->changed[address / PIECE_BYTES] = true;
	return subject->specimen.sim->image + address;
}

static int note_change(void *context, const struct sim_request *request)
{
	for (u64 done = 0; request->op != ODESS_IO_READ && done < request->bytes;
	     done += ODESS_BLOCK_SIZE)
		subject_change(context, request->offset + done);
	return 0;
}

static void make_subject(struct subject *subject, bool crashed)
{
	struct specimen *specimen = &subject->specimen;

	specimen_make(specimen, 1, crashed);
	subject->anatomy = dissect(specimen);
	subject->original = memcpy(must(malloc(SPECIMEN_DEVICE_BYTES)), specimen->sim->image,
				   SPECIMEN_DEVICE_BYTES);
	specimen->sim->intercept = note_change;
	specimen->sim->context = subject;
}

struct subject *subject_get(bool crashed)
{
	static struct subject subjects[2];
	struct subject *subject = &subjects[crashed];
	struct odess_device *device;

	if (!subject->original)
		make_subject(subject, crashed);
	device = &subject->specimen.sim->device;
	device->ops->flush(device);
	for (size_t i = 0; i < ARRAY_SIZE(subject->changed); i++) {
		if (subject->changed[i])
			memcpy(subject->specimen.sim->image + i * PIECE_BYTES,
			       subject->original + i * PIECE_BYTES, PIECE_BYTES);
		subject->changed[i] = false;
	}
	subject->specimen.seed = 1;
	subject->specimen.sim->seed = 1;
	seed_engine(1);
	return subject;
}

static void read_some(struct odess_volume *vol)
{
	static u8 buffer[8 * ODESS_BLOCK_SIZE];
	struct odess_range found;

	for (unsigned int slot = 0; slot < SPECIMEN_SLOTS; slot += 8)
		odess_pread(vol, buffer, sizeof(buffer), slot_offset(slot));
	odess_find_data(vol, slot_offset(SPECIMEN_RUN_SLOTS), 1 << 30, &found);
}

static void scrub_some(struct odess_volume *vol)
{
	struct odess_damage damage;
	struct odess_job job = {};

	for (unsigned int step = 0; step < MAX_STEPS && !job.finished; step++)
		odess_scrub(vol, &job, &damage);
}

/* Not through the specimen, whose content must stay as it is. */
static void write_some(struct specimen *specimen)
{
	static u8 data[4 * ODESS_BLOCK_SIZE];
	struct odess_volume *vol = specimen->vol;
	bool written = false;

	for (unsigned int i = 0; i < NR_CONTENTS; i++) {
		fill_content(&specimen->seed, i, data, sizeof(data), specimen->content[0],
			     sizeof(*specimen->content) * SPECIMEN_SLOTS, 0);
		written |= !odess_pwrite(vol, data, sizeof(data),
					 slot_offset(i * SPECIMEN_RUN_SLOTS + 16));
	}
	volumes_written += written;
	odess_pwrite(vol, data, ODESS_SECTOR_SIZE, slot_offset(1));
	odess_clone(vol, 0, 1 << 20, ODESS_BATCH_BYTES);
	odess_discard(vol, 0, 4 << 20);
	odess_flush(vol);
}

static void clean_some(struct odess_volume *vol)
{
	struct odess_job job = {};

	for (unsigned int step = 0; step < MAX_STEPS && !job.finished; step++)
		odess_compact(vol, &job, 0);
	odess_maintain(vol);
}

static void use_volume(struct specimen *specimen, u8 uses)
{
	u64 counters[ODESS_NR_COUNTERS];
	struct fsck_report report = {};

	if (uses & USE_READ)
		read_some(specimen->vol);
	if (uses & USE_CHECK)
		fsck_check(specimen->vol, FSCK_DATA, &report);
	if (uses & (USE_WRITE | USE_CLEAN))
		specimen_start(specimen);
	if (uses & USE_SCRUB)
		scrub_some(specimen->vol);
	if (uses & USE_WRITE)
		write_some(specimen);
	if (uses & USE_CLEAN)
		clean_some(specimen->vol);
	odess_read_counters(specimen->vol, counters);
	odess_stop(specimen->vol);
}

/* Whatever it was given, a repair that succeeds leaves a volume that passes and starts. */
static void repair_volume(struct specimen *specimen)
{
	struct fsck_report repaired = {}, checked = {};
	const char *why;

	if (fsck_repair(&specimen->sim->device, 0, &repaired, &why) || !repaired.problems)
		return;
	require(!specimen_open(specimen));
	if (fsck_check(specimen->vol, FSCK_DATA, &checked))
		requirement_failed(__FILE__, __LINE__, checked.first_problem);
	require(checked.unreadable_blocks == repaired.unreadable_blocks);
	require(!specimen_start(specimen));
	specimen_close(specimen);
}

void subject_use(struct subject *subject, u8 uses)
{
	struct specimen *specimen = &subject->specimen;

	if (specimen->vol || !specimen_open(specimen)) {
		volumes_opened++;
		use_volume(specimen, uses);
		specimen_close(specimen);
	}
	if (uses & USE_REPAIR)
		repair_volume(specimen);
}

void emit_with_uses(seed_fn emit, u8 selector, const void *data, size_t bytes)
{
	static const u8 uses[] = { USE_READ, USE_WRITE | USE_CLEAN, USE_ALL };
	u8 *seed = must(malloc(2 + bytes));

	memcpy(seed + 2, data, bytes);
	seed[1] = selector;
	for (size_t i = 0; i < ARRAY_SIZE(uses); i++) {
		seed[0] = uses[i];
		emit(seed, 2 + bytes);
	}
	free(seed);
}
