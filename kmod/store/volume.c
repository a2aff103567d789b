// SPDX-License-Identifier: GPL-2.0
/* The life of a volume: open, start, grow, configure, stop and close. */
#include "store/volume.h"
#include "store/replay.h"
#include "store/super.h"

/* Starting loads the index for this long at most, and leaves the rest to the background. */
#define START_LOAD_MS 500U
#define START_LOAD_STEPS 128U

void odess_fail(struct odess_volume *vol, const char *cause)
{
	odess_assert_held(&vol->lock);
	vol->failure = vol->failure ?: cause;
	odess_update_mode(vol);
}

static void resolve_options(struct odess_volume *vol, bool opening)
{
	struct odess_options merged = vol->info.saved;
	unsigned int option;

	odess_options_merge(&merged, &vol->given);
	for (option = 0; option < ODESS_NR_OPTIONS; option++)
		if (opening || odess_option_is_live(option))
			vol->options.value[option] = odess_options_get(&merged, option);
	vol->options.given = BIT(ODESS_NR_OPTIONS) - 1;
}

static void load_geometry(struct odess_volume *vol, const struct odess_disk_super *super)
{
	vol->alignment = odess_device_alignment(vol->device);
	vol->salt = le64_to_cpu(super->salt);
	vol->scheme = (struct odess_scheme){ .features = super->features, .group = super->group };
	vol->segment_bytes = vol->info.segment_bytes;
	vol->segment_shift = __ffs64(vol->segment_bytes);
	vol->nr_segments = le32_to_cpu(super->nr_segments);
	vol->logical_bytes = vol->info.logical_bytes;
}

static bool load_heads(struct odess_volume *vol, const struct odess_disk_super *super)
{
	struct odess_position *position = &vol->journal.position;
	unsigned int i;

	for (i = 0; i < ODESS_NR_HEADS; i++) {
		u64 address = le64_to_cpu(super->heads[i]);

		if (address &&
		    (address % ODESS_BLOCK_SIZE || !odess_extent_is_valid(vol, address, 1)))
			return false;
		vol->heads[i].address = address;
	}

	vol->journal.nonce = le64_to_cpu(super->nonce);
	odess_position_load(position, &super->journal);
	if (position->address)
		return odess_position_is_valid(vol, position);
	position->successor = ODESS_NO_SEGMENT;
	return super->clean && position->sequence == 1;
}

static bool load_state(struct odess_volume *vol, const struct odess_disk_super *super)
{
	u32 i;

	/* Ids on the device beyond the end of the journal must never mean other content. */
	vol->next_chunk = le64_to_cpu(super->next_chunk) + (super->clean ? 0 : ODESS_CRASH_ID_GAP);
	vol->next_chunk = min(vol->next_chunk, ODESS_CHUNK_LIMIT);
	memcpy(vol->tables.roots, super->roots, sizeof(super->roots));
	for (i = 0; i < ODESS_NR_TOTALS; i++)
		vol->totals[i] = le64_to_cpu(super->totals[i]);

	for (i = 0; i < le32_to_cpu(super->nr_postings); i++) {
		u32 segment = le32_to_cpu(super->postings[i].segment);

		if (segment >= vol->nr_segments)
			return false;
		odess_ledger_add(vol, &vol->ledger, segment,
				 le32_to_cpu(super->postings[i].change));
	}
	return load_heads(vol, super);
}

static int recover(struct odess_volume *vol, const char **why)
{
	int r = vol->info.clean ? 0 : odess_replay(vol, why);

	if (r)
		return r;

	odess_journal_resume(&vol->journal);
	vol->space.unstocked = true;
	vol->reaper.pending = vol->totals[ODESS_TOTAL_DEAD_CHUNKS];
	vol->maintenance.untidy = vol->reaper.pending || !vol->info.clean ||
				  odess_dead_bytes(vol) > odess_working_bytes(vol);
	odess_hints_plan_load(vol);
	return 0;
}

int odess_open_checkpoint(struct odess_device *device, const struct odess_disk_super *super,
			  const struct odess_options *options, struct odess_volume **result,
			  const char **why)
{
	struct odess_options merged;
	struct odess_volume *vol;
	struct odess_info info;
	struct odess_plan plan;

	odess_super_to_info(super, &info);
	merged = info.saved;
	odess_options_merge(&merged, options);
	odess_plan(&plan, odess_device_bytes(device), info.segment_bytes,
		   le32_to_cpu(super->replay_pages), &merged);

	vol = odess_volume_create(&plan);
	if (!vol)
		return odess_refuse(why, -ENOMEM,
				    "Out of memory: try a smaller index_size or cache_size");
	vol->device = device;
	vol->info = info;
	vol->given = *options;
	vol->mode = ODESS_MODE_READ_ONLY;
	resolve_options(vol, true);
	load_geometry(vol, super);
	if (!load_state(vol, super)) {
		odess_volume_destroy(vol);
		return odess_refuse(why, -EUCLEAN, "The superblock holds impossible values");
	}
	*result = vol;
	return 0;
}

static int open_with(struct odess_device *device, const struct odess_options *options,
		     struct odess_disk_super *super, struct odess_volume **result, const char **why)
{
	struct odess_copies copies;
	struct odess_volume *vol;
	int r = odess_super_read(device, super, &copies, why);

	r = r ?: odess_open_checkpoint(device, super, options, &vol, why);
	if (r)
		return r;
	vol->info.good_superblocks = hweight64((u64)copies.good);
	r = recover(vol, why);
	if (r)
		odess_volume_destroy(vol);
	else
		*result = vol;
	return r;
}

int odess_open(struct odess_device *device, const struct odess_options *options,
	       const struct odess_hooks *hooks, struct odess_volume **result, const char **why)
{
	struct odess_disk_super *super = odess_alloc(ODESS_SUPER_MAX_BYTES);
	static const struct odess_options none;
	int r;

	if (!super)
		return odess_refuse(why, -ENOMEM, "Out of memory");
	r = open_with(device, options ?: &none, super, result, why);
	odess_free(super);
	if (!r && hooks)
		(*result)->hooks = *hooks;
	return r;
}

/*
 * An older superblock refers to segments that the newer one has freed. It is brought up to date
 * before those are written to, or it could be all that the next crash leaves.
 */
static int match_supers(struct odess_volume *vol, const char **why)
{
	struct odess_disk_super *super = vol->super;
	struct odess_copies copies;
	int r;

	odess_unlock(&vol->lock);
	r = odess_super_read(vol->device, super, &copies, why);
	odess_lock(&vol->lock);
	if (r)
		return r;
	if (le64_to_cpu(super->salt) != vol->salt ||
	    le64_to_cpu(super->nonce) != vol->journal.nonce ||
	    le64_to_cpu(super->generation) != vol->info.generation)
		return odess_refuse(why, -ESTALE,
				    "The volume was changed by someone else meanwhile");

	odess_count(vol, checksum_errors, ODESS_NR_SUPERS - hweight64((u64)copies.good));
	if (vol->info.clean && copies.newest == ODESS_ALL_SUPERS)
		return 0;
	if (odess_write_supers(vol, ODESS_ALL_SUPERS & ~copies.newest))
		return odess_refuse(why, -EIO, "Cannot write to the device: I/O error");
	return 0;
}

/* For the next superblock. Returns true if there is more of it. */
static bool measure_device(struct odess_volume *vol)
{
	u32 count = odess_count_segments(odess_device_bytes(vol->device), vol->segment_bytes);

	if (count <= vol->nr_segments)
		return false;
	vol->info.device_bytes = odess_segment_start(vol, count);
	return true;
}

static void take_up_device(struct odess_worker *w)
{
	struct odess_volume *vol = w->vol;

	WRITE_ONCE(vol->nr_segments,
		   odess_count_segments(vol->info.device_bytes, vol->segment_bytes));
	vol->space.unstocked = true;
	vol->space.futile = false;
	odess_stock_refill(w);
}

static int grow(struct odess_worker *w, u64 logical_bytes, const char **why)
{
	struct odess_volume *vol = w->vol;
	int r = odess_check_writable(vol);

	if (r)
		return odess_refuse(why, r, "The volume is read-only");
	if (logical_bytes < vol->logical_bytes)
		return odess_refuse(why, -EINVAL, "A volume cannot shrink");
	if (!measure_device(vol) && logical_bytes == vol->logical_bytes)
		return 0;

	/* No commit may name a block or a segment that the superblock before it does not have. */
	vol->info.logical_bytes = logical_bytes;
	if (odess_save(w))
		return odess_refuse(why, -EIO, "Cannot write to the device: I/O error");
	WRITE_ONCE(vol->logical_bytes, logical_bytes);
	take_up_device(w);
	return 0;
}

static void load_some_hints(struct odess_worker *w)
{
	u64 deadline = odess_now_ms() + START_LOAD_MS;
	unsigned int step = 0;

	while (odess_hints_load(w) && ++step < START_LOAD_STEPS && odess_now_ms() < deadline)
		;
}

static int make_writable(struct odess_worker *w, const char **why)
{
	struct odess_volume *vol = w->vol;
	int r;

	if (vol->failure)
		return odess_refuse(why, -EIO, "The volume has failed: stop it and start it again");
	if (vol->started)
		return grow(w, vol->logical_bytes, why);
	r = match_supers(vol, why);
	if (r)
		return r;

	/* Nothing is committed until the checkpoint below is durable. */
	measure_device(vol);
	take_up_device(w);
	if (!vol->space.nr_stock)
		return odess_refuse(why, -EUCLEAN,
				    "No free segment can be found: run odess repair");
	vol->info.clean = false;
	if (odess_journal_start(vol) || odess_save(w))
		return odess_refuse(why, -EIO, "Cannot write to the device: I/O error");

	load_some_hints(w);
	vol->started = true;
	vol->maintenance.woken = false;
	odess_wake(vol);
	return 0;
}

int odess_start(struct odess_volume *vol, const char **why)
{
	int r;

	odess_lock(&vol->lock);
	r = make_writable(odess_role_take(vol), why);
	odess_role_drop(vol);
	odess_unlock(&vol->lock);
	return r;
}

int odess_stop(struct odess_volume *vol)
{
	struct odess_worker *w;
	int r = 0;

	odess_lock(&vol->lock);
	w = odess_role_take(vol);
	if (vol->started) {
		vol->started = false;
		vol->info.clean = !vol->failure;
		r = odess_save(w);
	}
	r = odess_journal_drain(vol) ?: r;
	odess_role_drop(vol);
	odess_unlock(&vol->lock);
	return r;
}

void odess_close(struct odess_volume *vol)
{
	odess_lock(&vol->lock);
	/* Nothing more is submitted, but the buffers must outlive what is in flight. */
	vol->failure = vol->failure ?: "closed";
	odess_journal_drain(vol);
	odess_unlock(&vol->lock);
	odess_volume_destroy(vol);
}

int odess_grow(struct odess_volume *vol, u64 logical_bytes, const char **why)
{
	int r = odess_check_logical_size(logical_bytes, why);

	if (r)
		return r;
	odess_lock(&vol->lock);
	r = grow(odess_role_take(vol), logical_bytes, why);
	odess_role_drop(vol);
	odess_unlock(&vol->lock);
	return r;
}

void odess_configure(struct odess_volume *vol, const struct odess_options *options)
{
	odess_lock(&vol->lock);
	vol->given = *options;
	resolve_options(vol, false);
	odess_update_mode(vol);
	odess_unlock(&vol->lock);
}

int odess_save_options(struct odess_volume *vol, const struct odess_options *changes)
{
	struct odess_worker *w;
	int r;

	odess_lock(&vol->lock);
	w = odess_role_take(vol);
	r = odess_check_writable(vol);
	if (!r) {
		odess_options_merge(&vol->info.saved, changes);
		vol->given.given &= ~changes->given;
		resolve_options(vol, false);
		r = odess_save(w);
	}
	odess_role_drop(vol);
	odess_unlock(&vol->lock);
	return r;
}
