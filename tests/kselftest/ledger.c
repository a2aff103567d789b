// SPDX-License-Identifier: GPL-2.0
/*
 * ledger run|check DEVICE SEED OFFSET BYTES FILE
 *
 * "run" makes a seeded series of writes, discards, flushes and checked reads of any number of
 * sectors, until SIGTERM or an I/O error. FILE appears once it is under way, and at the end says
 * how many steps were flushed and how many begun. From that "check" knows what each sector may
 * hold, also after a crash.
 */
#include <linux/fs.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "common.h"

#define SECTORS_PER_BLOCK (BLOCK / SECTOR)
#define MAX_SECTORS 640
/* Blocks drawn from so few seeds have duplicates and bases. */
#define COMMON_SEEDS 4
#define WARM_UP_STEPS 50

enum action {
	READ,
	WRITE,
	DISCARD,
	FLUSH
};

struct step {
	enum action action;
	u64 sector;
	u64 sectors;
	enum kind kind;
	u64 seed;
};

static struct {
	u64 seed;
	u64 offset;
	u64 sectors;
	int device;
	int file;
	/* For each sector, the last step that changed it. Step 0 discards everything. */
	u64 *writer;
	u8 *buffer;
	struct {
		u64 flushed;
		u64 begun;
	} steps;
} ledger;

static sig_atomic_t stopping;

static struct step step_number(u64 number)
{
	static const enum action actions[] = { READ,  READ,  READ,  READ,  WRITE, WRITE,   WRITE,
					       WRITE, WRITE, WRITE, WRITE, WRITE, DISCARD, FLUSH };
	u64 state = random_of(ledger.seed, number);
	struct step step;

	if (!number)
		return (struct step){ .action = DISCARD, .sectors = ledger.sectors };
	step.action = actions[next_random(&state) % ARRAY_SIZE(actions)];
	step.kind = step.action == WRITE ? next_random(&state) % NR_KINDS : KIND_ZERO;
	step.seed = next_random(&state) % 2 ? next_random(&state) % COMMON_SEEDS : state;
	step.sectors = next_random(&state) % 2 ? MAX_SECTORS : 16;
	step.sectors = 1 + next_random(&state) % step.sectors;
	step.sector = next_random(&state) % (ledger.sectors - MAX_SECTORS);
	if (next_random(&state) % 2) {
		step.sector = round_down(step.sector, SECTORS_PER_BLOCK);
		step.sectors = round_up(step.sectors, SECTORS_PER_BLOCK);
	}
	return step;
}

/* What step @number put in @sector. It is valid until the next call. */
static const u8 *content(u64 number, u64 sector)
{
	static u64 block[BLOCK / sizeof(u64)], made_number = U64_MAX, made_index;
	u64 index = sector / SECTORS_PER_BLOCK;

	if (number != made_number || index != made_index) {
		struct step step = step_number(number);

		make_block(block, step.kind, step.seed, index, number);
		made_number = number;
		made_index = index;
	}
	return (u8 *)block + sector % SECTORS_PER_BLOCK * SECTOR;
}

static bool changes(const struct step *step, u64 sector)
{
	return (step->action == WRITE || step->action == DISCARD) &&
	       sector - step->sector < step->sectors;
}

static void record(u64 number)
{
	struct step step = step_number(number);

	for (u64 sector = step.sector; changes(&step, sector); sector++)
		ledger.writer[sector] = number;
}

/* The steps from @first to the last one begun may or may not have taken effect. */
static bool is_possible(const u8 *data, u64 sector, u64 first)
{
	if (!memcmp(data, content(ledger.writer[sector], sector), SECTOR))
		return true;
	for (u64 number = first; number < ledger.steps.begun; number++) {
		struct step step = step_number(number);

		if (changes(&step, sector) && !memcmp(data, content(number, sector), SECTOR))
			return true;
	}
	return false;
}

static void verify(u64 sector, u64 sectors, u64 first_unsure)
{
	u64 offset = ledger.offset + sector * SECTOR;

	read_or_exit(ledger.device, ledger.buffer, sectors * SECTOR, offset);
	for (u64 i = 0; i < sectors; i++)
		if (!is_possible(ledger.buffer + i * SECTOR, sector + i, first_unsure))
			errx(WRONG_DATA, "wrong data at %llu, last changed by step %llu",
			     (unsigned long long)(offset + i * SECTOR),
			     (unsigned long long)ledger.writer[sector + i]);
}

static void flush(void)
{
	sync_or_exit(ledger.device);
	ledger.steps.flushed = ledger.steps.begun;
}

static void take_step(void)
{
	u64 number = ledger.steps.begun++;
	struct step step = step_number(number);
	u64 range[2] = { ledger.offset + step.sector * SECTOR, step.sectors * SECTOR };

	switch (step.action) {
	case READ:
		verify(step.sector, step.sectors, ledger.steps.begun);
		break;
	case WRITE:
		for (u64 i = 0; i < step.sectors; i++)
			memcpy(ledger.buffer + i * SECTOR, content(number, step.sector + i),
			       SECTOR);
		write_or_exit(ledger.device, ledger.buffer, range[1], range[0]);
		break;
	case DISCARD:
		if (ioctl(ledger.device, BLKDISCARD, range))
			err(IO_ERROR, "discard at %llu", (unsigned long long)range[0]);
		break;
	case FLUSH:
		flush();
		break;
	}
	record(number);
}

static void save_steps(void)
{
	if (write(ledger.file, &ledger.steps, sizeof(ledger.steps)) < 0)
		_exit(BAD_SETUP);
}

static void stop(int signal)
{
	WRITE_ONCE(stopping, 1);
}

static void run(const char *file)
{
	signal(SIGTERM, stop);
	while (ledger.steps.begun < WARM_UP_STEPS)
		take_step();
	flush();
	ledger.file = open_or_exit(file, O_WRONLY | O_CREAT | O_TRUNC);
	atexit(save_steps);
	while (!READ_ONCE(stopping))
		take_step();
	flush();
}

static void check(const char *file)
{
	read_or_exit(open_or_exit(file, O_RDONLY), &ledger.steps, sizeof(ledger.steps), 0);
	for (u64 number = 0; number < ledger.steps.flushed; number++)
		record(number);
	for (u64 sector = 0; sector < ledger.sectors; sector += MAX_SECTORS)
		verify(sector, min_t(u64, MAX_SECTORS, ledger.sectors - sector),
		       ledger.steps.flushed);
}

int main(int argc, char **argv)
{
	bool running;

	if (argc != 7)
		errx(BAD_SETUP, "usage: run|check DEVICE SEED OFFSET BYTES FILE");
	running = !strcmp(argv[1], "run");
	ledger.device = open_or_exit(argv[2], (running ? O_RDWR : O_RDONLY) | O_DIRECT);
	ledger.seed = number_in(argv[3]);
	ledger.offset = number_in(argv[4]);
	ledger.sectors = number_in(argv[5]) / SECTOR;
	if (ledger.sectors <= MAX_SECTORS)
		errx(BAD_SETUP, "the range is too short");
	ledger.writer = new_buffer(ledger.sectors * sizeof(*ledger.writer));
	ledger.buffer = new_buffer(MAX_SECTORS * SECTOR);
	if (running)
		run(argv[6]);
	else
		check(argv[6]);
	return 0;
}
