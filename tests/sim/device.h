/* SPDX-License-Identifier: GPL-2.0 */
/* A device in memory with a volatile cache: a power cut drops, reorders and tears what it holds. */
#ifndef ODESS_SIM_DEVICE_H
#define ODESS_SIM_DEVICE_H

#include "devices.h"

struct sim_request {
	enum odess_io_op op;
	u64 offset;
	u64 bytes;
	/* Of a write. */
	const u8 *data;
};

/* A write or discard that no flush has covered. */
struct sim_pending {
	u64 offset;
	u64 bytes;
	/* What it replaced. */
	u8 *other;
};

struct sim_device {
	struct odess_device device;
	/* What reads see. Tests may change it while the engine is not running. */
	u8 *image;
	/* device.bytes may be raised up to this. */
	u64 max_bytes;
	/*
	 * Sees each request, under the lock, and returns 0 or the error to answer with. A write or
	 * discard that fails is still carried out; a flush that fails is not.
	 */
	int (*intercept)(void *context, const struct sim_request *request);
	void *context;
	/* While set, every request fails without effect. */
	bool dead;
	/* This many more requests, chosen at random, take up to a few milliseconds. */
	unsigned int delays;
	/* By enum odess_io_op. */
	u64 requests[4];
	u64 bytes[4];

	struct odess_mutex lock;
	u64 seed;
	struct sim_pending *pending;
	size_t nr_pending;
};

/* Starts as zeros. odess_device_close() frees it. */
struct sim_device *sim_device_create(u64 bytes, u64 max_bytes, unsigned int alignment, u64 seed);
/* Decides the fate of each sector that was not flushed, and switches the device on again. */
void sim_device_cut(struct sim_device *sim);

#endif
