// SPDX-License-Identifier: GPL-2.0
#include "store/super.h"
#include "store/io.h"

#define MAX_REPLAY_PAGES 16384U

const char *const odess_why_truncated =
	"The device is truncated: it is shorter than the volume on it";
const char *const odess_why_supers_damaged = "Both copies of the superblock are damaged";

static u32 exact_bytes(const struct odess_disk_super *super)
{
	return sizeof(*super) + le32_to_cpu(super->nr_postings) * sizeof(*super->postings);
}

u32 odess_super_bytes(const struct odess_disk_super *super)
{
	return round_up(exact_bytes(super), ODESS_BLOCK_SIZE);
}

static __le64 checksum(const struct odess_disk_super *super)
{
	size_t skip = offsetof(struct odess_disk_super, nr_postings);

	return cpu_to_le64(xxh64((const u8 *)super + skip, exact_bytes(super) - skip, 0));
}

void odess_super_seal(struct odess_disk_super *super)
{
	memset((u8 *)super + exact_bytes(super), 0, odess_super_bytes(super) - exact_bytes(super));
	super->checksum = checksum(super);
}

static int read_blocks(struct odess_device *device, u64 offset, void *buffer, u32 bytes)
{
	unsigned int attempt;

	for (attempt = 0; attempt < ODESS_READ_ATTEMPTS; attempt++)
		if (!odess_device_io(device, ODESS_IO_READ, offset, buffer, bytes))
			return 0;
	return -EIO;
}

static int read_copy(struct odess_device *device, unsigned int copy, struct odess_disk_super *super)
{
	u64 offset = ODESS_SUPER_OFFSET(copy);
	int r;

	if (odess_device_bytes(device) < offset + sizeof(*super))
		return -ENODATA;
	r = read_blocks(device, offset, super, sizeof(*super));
	if (r)
		return r;
	if (memcmp(super->magic, ODESS_MAGIC, sizeof(super->magic)))
		return -ENODATA;
	if (le32_to_cpu(super->nr_postings) > ODESS_MAX_POSTINGS ||
	    odess_device_bytes(device) < offset + odess_super_bytes(super))
		return -EUCLEAN;

	if (super->nr_postings)
		r = read_blocks(device, offset + sizeof(*super), super->postings,
				odess_super_bytes(super) - sizeof(*super));
	if (r)
		return r;
	if (super->checksum != checksum(super))
		return -EUCLEAN;
	if (le32_to_cpu(super->version) != ODESS_VERSION ||
	    le64_to_cpu(super->flags) & ~ODESS_KNOWN_FLAGS)
		return -EOPNOTSUPP;
	return 0;
}

u32 odess_default_segment_bytes(u64 device_bytes)
{
	return device_bytes < 256ULL << 30 ? 1U << 20 : ODESS_MAX_SEGMENT_BYTES;
}

u32 odess_count_segments(u64 device_bytes, u32 segment_bytes)
{
	if (device_bytes < ODESS_SEGMENTS_START)
		return 0;
	return min_t(u64, (device_bytes - ODESS_SEGMENTS_START) / segment_bytes, ODESS_NO_SEGMENT);
}

int odess_check_logical_size(u64 bytes, const char **why)
{
	if (!bytes || bytes % ODESS_SECTOR_SIZE)
		return odess_refuse(why, -EINVAL, "The size must be a positive multiple of 512");
	if (bytes > ODESS_MAX_LOGICAL_BYTES)
		return odess_refuse(why, -EINVAL, "The size is above the limit of 1 EiB");
	return 0;
}

static int check_info(const struct odess_info *info, const char **why)
{
	struct odess_scheme scheme = { .features = info->features, .group = info->group };
	unsigned int option;

	if (!odess_scheme_is_valid(scheme))
		return odess_refuse(why, -EINVAL,
				    "Features must be at most 12 and form 1 to 4 whole groups");
	if (!is_power_of_2(info->segment_bytes) || info->segment_bytes < ODESS_MIN_SEGMENT_BYTES ||
	    info->segment_bytes > ODESS_MAX_SEGMENT_BYTES)
		return odess_refuse(why, -EINVAL,
				    "Segments must be a power of two from 256 KiB to 4 MiB");
	if (odess_count_segments(info->device_bytes, info->segment_bytes) < ODESS_MIN_SEGMENTS)
		return odess_refuse(why, -EINVAL, "The device is too small");
	if (info->label[ODESS_LABEL_SIZE - 1])
		return odess_refuse(why, -EINVAL, "The label is longer than 63 bytes");
	for (option = 0; option < ODESS_NR_OPTIONS; option++)
		if (info->saved.given & BIT(option) &&
		    !odess_option_is_valid(option, info->saved.value[option]))
			return odess_refuse(why, -EINVAL, "A saved option has an invalid value");
	return odess_check_logical_size(info->logical_bytes, why);
}

int odess_super_validate(struct odess_device *device, const struct odess_disk_super *super,
			 const char **why)
{
	struct odess_info info;

	odess_super_to_info(super, &info);
	if (check_info(&info, why) || le32_to_cpu(super->replay_pages) > MAX_REPLAY_PAGES ||
	    le64_to_cpu(super->next_chunk) < ODESS_FIRST_CHUNK ||
	    le64_to_cpu(super->next_chunk) > ODESS_CHUNK_LIMIT)
		return odess_refuse(why, -EUCLEAN, "The superblock holds impossible values");
	if (odess_device_bytes(device) < info.device_bytes)
		return odess_refuse(why, -EUCLEAN, odess_why_truncated);
	return 0;
}

static int explain(const int results[ODESS_NR_SUPERS], const char **why)
{
	if (results[0] == -EOPNOTSUPP || results[1] == -EOPNOTSUPP)
		return odess_refuse(why, -EOPNOTSUPP,
				    "The volume has an unknown format version or feature flag");
	if (!results[0] || !results[1])
		return 0;
	if (results[0] == -EIO || results[1] == -EIO)
		return odess_refuse(why, -EIO, "Cannot read the superblock: I/O error");
	if (results[0] == -EUCLEAN || results[1] == -EUCLEAN)
		return odess_refuse(why, -EUCLEAN, odess_why_supers_damaged);
	return odess_refuse(why, -ENODATA, "Not an odess volume: no superblock found");
}

int odess_super_read(struct odess_device *device, struct odess_disk_super *super,
		     struct odess_copies *copies, const char **why)
{
	int results[ODESS_NR_SUPERS], r;
	u64 generations[ODESS_NR_SUPERS];
	__le64 checksums[ODESS_NR_SUPERS];
	unsigned int copy, best;

	for (copy = 0; copy < ODESS_NR_SUPERS; copy++) {
		results[copy] = read_copy(device, copy, super);
		generations[copy] = le64_to_cpu(super->generation);
		checksums[copy] = super->checksum;
	}
	r = explain(results, why);
	if (r)
		return r;

	best = results[0] || (!results[1] && generations[1] > generations[0]);
	copies->good = (results[0] ? 0 : BIT(0)) | (results[1] ? 0 : BIT(1));
	copies->newest = checksums[0] == checksums[1] ? copies->good : BIT(best);
	if (!(copies->newest & BIT(1)) && read_copy(device, 0, super))
		return odess_refuse(why, -EIO, "Cannot read the superblock: I/O error");
	return odess_super_validate(device, super, why);
}

void odess_super_to_info(const struct odess_disk_super *super, struct odess_info *info)
{
	unsigned int option;

	*info = (struct odess_info){
		.logical_bytes = le64_to_cpu(super->logical_bytes),
		.features = super->features,
		.group = super->group,
		.segment_bytes = le32_to_cpu(super->segment_bytes),
		.saved.given = le64_to_cpu(super->options_given) & (BIT(ODESS_NR_OPTIONS) - 1),
		.version = le32_to_cpu(super->version),
		.generation = le64_to_cpu(super->generation),
		.clean = super->clean,
	};
	info->device_bytes = ODESS_SEGMENTS_START +
			     (u64)le32_to_cpu(super->nr_segments) * info->segment_bytes;
	memcpy(info->uuid, super->uuid, sizeof(info->uuid));
	memcpy(info->label, super->label, sizeof(info->label));
	for (option = 0; option < ODESS_NR_OPTIONS; option++)
		info->saved.value[option] = le64_to_cpu(super->options[option]);
}

void odess_super_from_info(struct odess_disk_super *super, const struct odess_info *info)
{
	unsigned int option;

	memset(super, 0, sizeof(*super));
	memcpy(super->magic, ODESS_MAGIC, sizeof(super->magic));
	memcpy(super->uuid, info->uuid, sizeof(super->uuid));
	memcpy(super->label, info->label, sizeof(super->label));
	super->version = cpu_to_le32(ODESS_VERSION);
	super->logical_bytes = cpu_to_le64(info->logical_bytes);
	super->segment_bytes = cpu_to_le32(info->segment_bytes);
	super->nr_segments =
		cpu_to_le32(odess_count_segments(info->device_bytes, info->segment_bytes));
	super->features = info->features;
	super->group = info->group;
	super->clean = info->clean;
	super->generation = cpu_to_le64(info->generation);
	super->options_given = cpu_to_le64(info->saved.given);
	for (option = 0; option < ODESS_NR_OPTIONS; option++)
		super->options[option] = cpu_to_le64(info->saved.value[option]);
}

int odess_probe(struct odess_device *device, struct odess_info *info, const char **why)
{
	struct odess_disk_super *super = odess_alloc(ODESS_SUPER_MAX_BYTES);
	struct odess_copies copies;
	int r;

	if (!super)
		return odess_refuse(why, -ENOMEM, "Out of memory");
	r = odess_super_read(device, super, &copies, why);
	if (!r) {
		odess_super_to_info(super, info);
		info->good_superblocks = hweight64((u64)copies.good);
	}
	odess_free(super);
	return r;
}

static int write_first_supers(struct odess_device *device, const struct odess_info *info,
			      struct odess_disk_super *super)
{
	unsigned int copy;
	int r = 0;

	odess_super_from_info(super, info);
	super->salt = cpu_to_le64(odess_random());
	super->next_chunk = cpu_to_le64(ODESS_FIRST_CHUNK);
	super->journal.sequence = cpu_to_le64(1);
	odess_super_seal(super);

	for (copy = 0; !r && copy < ODESS_NR_SUPERS; copy++)
		r = odess_device_io(device, ODESS_IO_WRITE, ODESS_SUPER_OFFSET(copy), super,
				    sizeof(*super));
	return r ?: odess_device_io(device, ODESS_IO_FLUSH, 0, NULL, 0);
}

int odess_format(struct odess_device *device, const struct odess_info *wanted, const char **why)
{
	struct odess_info info = *wanted;
	struct odess_disk_super *super;
	int r;

	info.device_bytes = odess_device_bytes(device);
	info.generation = 1;
	info.clean = true;
	if (!info.segment_bytes && info.device_bytes < ODESS_MIN_DEVICE_BYTES)
		return odess_refuse(why, -EINVAL, "The device is smaller than 256 MiB");
	info.segment_bytes = info.segment_bytes ?: odess_default_segment_bytes(info.device_bytes);
	r = check_info(&info, why);
	if (r)
		return r;

	super = odess_alloc(sizeof(*super));
	if (!super)
		return odess_refuse(why, -ENOMEM, "Out of memory");
	r = write_first_supers(device, &info, super);
	odess_free(super);
	return r ? odess_refuse(why, r, "Cannot write the superblock: I/O error") : 0;
}
