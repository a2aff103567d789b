// SPDX-License-Identifier: GPL-2.0
/* Holds the engine's requests to what the kernel would accept, and serves them at once. */
#include "devices.h"

#define MAX_REQUEST_BYTES (4U << 20)

u64 odess_device_bytes(struct odess_device *device)
{
	return READ_ONCE(device->bytes);
}

unsigned int odess_device_alignment(struct odess_device *device)
{
	return device->alignment;
}

void odess_device_close(struct odess_device *device)
{
	if (device && device->ops->close)
		device->ops->close(device);
}

static int serve(struct odess_device *device, enum odess_io_op op, u64 offset, void *buffer,
		 size_t bytes)
{
	const struct odess_device_ops *ops = device->ops;
	u64 end = odess_device_bytes(device);

	if (op == ODESS_IO_FLUSH)
		return ops->flush ? ops->flush(device) : 0;
	if (odess_warn_on((offset | bytes | (uintptr_t)buffer) % device->alignment))
		return -EINVAL;
	if (offset > end || bytes > end - offset)
		return -EIO;
	if (op == ODESS_IO_DISCARD)
		return ops->discard ? ops->discard(device, bytes, offset) : 0;
	if (odess_warn_on(bytes > MAX_REQUEST_BYTES))
		return -EINVAL;
	if (op == ODESS_IO_READ)
		return ops->read(device, buffer, bytes, offset);
	return ops->write(device, buffer, bytes, offset);
}

void odess_io_start(struct odess_io *io, struct odess_device *device, enum odess_io_op op,
		    u64 offset, void *buffer, size_t bytes)
{
	io->result = serve(device, op, offset, buffer, bytes);
}

int odess_io_wait(struct odess_io *io)
{
	return io->result;
}
