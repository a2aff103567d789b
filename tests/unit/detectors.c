// SPDX-License-Identifier: GPL-2.0
/* The comparison is only worth reading if its baselines and its restore are right. */
#include <stdio.h>
#include <unistd.h>

#include "unit.h"

#include "../detectors/pipeline.h"

#define ORIGINAL (300 * BLOCK)

static struct input input;

/* Random data, zeros, a copy, and a copy with a byte inserted in each block. */
static int make_input(void **state)
{
	FILE *file = tmpfile();
	char path[32];
	u64 seed = 1;
	u8 *data = random_buffer(&seed, ORIGINAL);

	detectors_init();
	fwrite(data, 1, ORIGINAL, file);
	fseek(file, 10L * BLOCK, SEEK_CUR);
	fwrite(data, 1, ORIGINAL, file);
	for (int at = 0; at < ORIGINAL; at += BLOCK) {
		fputc('+', file);
		fwrite(data + at, 1, BLOCK, file);
	}
	fflush(file);
	snprintf(path, sizeof(path), "/dev/fd/%d", fileno(file));
	input_add_file(&input, path);
	free(data);
	return fclose(file);
}

static u64 times_x_plus(u64 value, bool bit)
{
	return (value << 1 | bit) ^ (value >> 63 ? RABIN_POLYNOMIAL : 0);
}

static void rabin_is_the_remainder_of_the_window(void **state)
{
	u64 seed = 2;

	for (int bytes = RABIN_WINDOW; bytes < 300; bytes++) {
		u8 *data = random_buffer(&seed, bytes);
		u64 remainder = 0;

		for (int bit = 8 * (bytes - RABIN_WINDOW); bit < 8 * bytes; bit++)
			remainder = times_x_plus(remainder, data[bit / 8] & 0x80 >> bit % 8);
		assert_int_equal(rabin_of_last_window(data, bytes), remainder);
		free(data);
	}
}

/* At degree 64, that is so if 64 squarings bring x back to itself, and 32 do not. */
static void its_polynomial_is_irreducible(void **state)
{
	u64 power = 2;

	for (int squarings = 1; squarings <= 64; squarings++) {
		u64 square = 0;

		for (int bit = 63; bit >= 0; bit--)
			square = times_x_plus(square, false) ^ (power >> bit & 1 ? power : 0);
		power = square;
		assert_int_equal(power == 2, squarings == 64);
	}
}

static void every_detector_finds_the_edited_copy(void **state)
{
	const struct detector *detectors[] = { &n_transform, &finesse, &published_odess,
					       &vector_odess };
	static struct archive archive;

	assert_int_equal(input.bytes, 3 * ORIGINAL + ORIGINAL / BLOCK);
	for (size_t i = 0; i < ARRAY_SIZE(detectors); i++) {
		struct method method = { .detector = detectors[i] };

		archive_write(&archive, &input, &method, CONTENT_DEFINED);
		assert_in_range(archive.unique_bytes, ORIGINAL * 19 / 10, ORIGINAL * 21 / 10);
		assert_in_range(archive.log_bytes, ORIGINAL, ORIGINAL * 12 / 10);
		assert_true(archive_restores(&archive));
		archive_free(&archive);
	}
}

static void a_restore_notices_any_changed_byte(void **state)
{
	const struct method method = { .detector = &default_odess, .policy = { true, true, true } };
	static struct archive archive;
	u64 seed = 3;

	archive_write(&archive, &input, &method, FIXED_BLOCKS);
	assert_in_range(archive.log_bytes, ORIGINAL, ORIGINAL * 102 / 100);
	assert_true(archive_restores(&archive));
	for (int round = 0; round < 40; round++) {
		u64 at = round % 2 ? random_below(&seed, ORIGINAL) : archive.log_bytes - 1 - round;

		archive.log[at] ^= 4;
		assert_false(archive_restores(&archive));
		archive.log[at] ^= 4;
	}
	archive.recipe_length--;
	assert_false(archive_restores(&archive));
	archive_free(&archive);
}

int main(void)
{
	const struct CMUnitTest detectors[] = {
		cmocka_unit_test(rabin_is_the_remainder_of_the_window),
		cmocka_unit_test(its_polynomial_is_irreducible),
		cmocka_unit_test(every_detector_finds_the_edited_copy),
		cmocka_unit_test(a_restore_notices_any_changed_byte),
	};

	return cmocka_run_group_tests(detectors, make_input, NULL);
}
