// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <unistd.h>

#include "data.h"
#include "device.h"

#define SECTOR 512
#define MAX_DELAY_US 2000
/* Long enough for a segment to be cleaned and reused meanwhile. */
#define STALL_US 40000

static struct sim_device *sim_of(struct odess_device *device)
{
	return container_of(device, struct sim_device, device);
}

static void dawdle(struct sim_device *sim, enum odess_io_op op)
{
	unsigned int us = 0;

	odess_lock(&sim->lock);
	if (sim->delays && one_in(&sim->seed, 3)) {
		sim->delays--;
		us = random_below(&sim->seed, MAX_DELAY_US) >> random_below(&sim->seed, 8);
		if (op == ODESS_IO_READ && one_in(&sim->seed, 32))
			us = STALL_US;
	}
	odess_unlock(&sim->lock);
	if (us)
		usleep(us);
}

static u8 *begin_change(struct sim_device *sim, u64 offset, u64 bytes)
{
	u8 *old = memcpy(must(malloc(bytes)), sim->image + offset, bytes);

	if (is_power_of_2(sim->nr_pending + 1))
		sim->pending = must(
			reallocarray(sim->pending, 2 * sim->nr_pending + 1, sizeof(*sim->pending)));
	sim->pending[sim->nr_pending++] = (struct sim_pending){ offset, bytes, old };
	return sim->image + offset;
}

static void forget_pending(struct sim_device *sim)
{
	while (sim->nr_pending)
		free(sim->pending[--sim->nr_pending].other);
}

/* Leaves the old data, zeros, or the same noise in every block. */
static void discard_range(struct sim_device *sim, u64 offset, u64 bytes)
{
	u64 outcome = random_below(&sim->seed, 3);
	u8 noise[4096] = {}, *at;

	if (!outcome)
		return;
	if (outcome == 1)
		fill_noise(&sim->seed, noise, sizeof(noise));
	at = begin_change(sim, offset, bytes);
	for (u64 done = 0; done < bytes; done += sizeof(noise))
		memcpy(at + done, noise, min(bytes - done, sizeof(noise)));
}

static int carry_out(struct sim_device *sim, const struct sim_request *request, void *buffer)
{
	u64 offset = request->offset, bytes = request->bytes;
	int r = sim->intercept ? sim->intercept(sim->context, request) : 0;

	sim->requests[request->op]++;
	sim->bytes[request->op] += bytes;
	if (request->op == ODESS_IO_WRITE)
		memcpy(begin_change(sim, offset, bytes), request->data, bytes);
	else if (request->op == ODESS_IO_DISCARD)
		discard_range(sim, offset, bytes);
	else if (request->op == ODESS_IO_READ && r)
		memset(buffer, 0xdb, bytes);
	else if (request->op == ODESS_IO_READ)
		memcpy(buffer, sim->image + offset, bytes);
	else if (!r)
		forget_pending(sim);
	return r;
}

/* A flush acts as early as it may, and all else as late, so that it covers as little as it may. */
static int serve(struct odess_device *device, struct sim_request request, void *buffer)
{
	struct sim_device *sim = sim_of(device);
	int r;

	if (request.op != ODESS_IO_FLUSH)
		dawdle(sim, request.op);
	odess_lock(&sim->lock);
	r = sim->dead ? -EIO : carry_out(sim, &request, buffer);
	odess_unlock(&sim->lock);
	if (request.op == ODESS_IO_FLUSH)
		dawdle(sim, request.op);
	return r;
}

static int sim_read(struct odess_device *device, void *buffer, size_t bytes, u64 offset)
{
	return serve(device, (struct sim_request){ ODESS_IO_READ, offset, bytes, NULL }, buffer);
}

static int sim_write(struct odess_device *device, const void *buffer, size_t bytes, u64 offset)
{
	return serve(device, (struct sim_request){ ODESS_IO_WRITE, offset, bytes, buffer }, NULL);
}

static int sim_flush(struct odess_device *device)
{
	return serve(device, (struct sim_request){ .op = ODESS_IO_FLUSH }, NULL);
}

static int sim_discard(struct odess_device *device, u64 bytes, u64 offset)
{
	return serve(device, (struct sim_request){ ODESS_IO_DISCARD, offset, bytes, NULL }, NULL);
}

static void sim_close(struct odess_device *device)
{
	struct sim_device *sim = sim_of(device);

	forget_pending(sim);
	free(sim->pending);
	munmap(sim->image, sim->max_bytes);
	free(sim);
}

static const struct odess_device_ops sim_ops = {
	.read = sim_read,
	.write = sim_write,
	.flush = sim_flush,
	.discard = sim_discard,
	.close = sim_close,
};

struct sim_device *sim_device_create(u64 bytes, u64 max_bytes, unsigned int alignment, u64 seed)
{
	struct sim_device *sim = must(calloc(1, sizeof(*sim)));

	sim->device = (struct odess_device){ &sim_ops, bytes, alignment };
	sim->max_bytes = max(bytes, max_bytes);
	sim->image = mmap(NULL, sim->max_bytes, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	must(sim->image == MAP_FAILED ? NULL : sim->image);
	sim->seed = seed;
	odess_mutex_init(&sim->lock);
	return sim;
}

/* Afterwards @other holds what the change wrote. */
static void undo(struct sim_device *sim, struct sim_pending *change)
{
	u8 *place = sim->image + change->offset;
	u8 *written = memcpy(must(malloc(change->bytes)), place, change->bytes);

	memcpy(place, change->other, change->bytes);
	free(change->other);
	change->other = written;
}

enum mishap {
	DROPPED,
	HEAD_ONLY,
	TAIL_ONLY,
	ONE_SECTOR_LOST,
	SCATTERED,
	NR_MISHAPS
};

static bool sector_lands(u64 *seed, enum mishap mishap, u64 sector, u64 pivot)
{
	switch (mishap) {
	case HEAD_ONLY:
		return sector < pivot;
	case TAIL_ONLY:
		return sector > pivot;
	case ONE_SECTOR_LOST:
		return sector != pivot;
	case SCATTERED:
		return one_in(seed, 2);
	default:
		return false;
	}
}

static void redo(struct sim_device *sim, const struct sim_pending *change, u64 percent_harmed)
{
	bool harmed = random_below(&sim->seed, 100) < percent_harmed;
	enum mishap mishap = random_below(&sim->seed, NR_MISHAPS);
	u64 sectors = change->bytes / SECTOR, pivot = random_below(&sim->seed, sectors);

	for (u64 i = 0; i < sectors; i++)
		if (!harmed || sector_lands(&sim->seed, mishap, i, pivot))
			memcpy(sim->image + change->offset + i * SECTOR, change->other + i * SECTOR,
			       SECTOR);
}

void sim_device_cut(struct sim_device *sim)
{
	static const u8 severities[] = { 0, 10, 30, 50, 50, 70, 100 };
	u64 severity = severities[random_below(&sim->seed, ARRAY_SIZE(severities))];
	bool reorder = one_in(&sim->seed, 2);

	for (size_t i = sim->nr_pending; i--;)
		undo(sim, &sim->pending[i]);
	for (size_t i = 0; i < sim->nr_pending; i++) {
		size_t next = reorder ? i + random_below(&sim->seed, sim->nr_pending - i) : i;

		swap(sim->pending[i], sim->pending[next]);
		redo(sim, &sim->pending[i], severity);
	}
	forget_pending(sim);
	sim->dead = false;
}
