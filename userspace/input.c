// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <search.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "containers.h"
#include "input.h"

#define STANDARD_INPUT "standard input"

struct source {
	const char *name;
	struct stat status;
	bool is_stdin;
	bool within_folder;
};

static void skip(struct walk *walk, const char *name, int error)
{
	if (!walk->quiet)
		note("cannot read %s: %s", name, strerror(error));
	walk->failures++;
}

static int compare_inodes(const void *a, const void *b)
{
	return memcmp(a, b, 2 * sizeof(u64));
}

static bool is_another_name(struct walk *walk, const struct stat *status)
{
	u64 *key;

	if (status->st_nlink < 2)
		return false;
	key = must(malloc(2 * sizeof(u64)));
	key[0] = status->st_dev;
	key[1] = status->st_ino;
	if (*(u64 **)must(tsearch(key, &walk->linked, compare_inodes)) == key)
		return false;
	free(key);
	return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
	return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* A device or a pipe is read if the user names it, but not if it lies in a folder. */
static bool next_in_tree(struct walk *walk, struct source *source)
{
	FTSENT *node;

	while ((node = fts_read(walk->tree))) {
		bool within = node->fts_level > FTS_ROOTLEVEL;
		int type = node->fts_info;

		if (type == FTS_DNR || type == FTS_ERR || type == FTS_NS)
			skip(walk, node->fts_path, node->fts_errno);
		if (within ? type == FTS_F && !is_another_name(walk, node->fts_statp) :
			     type == FTS_F || type == FTS_DEFAULT) {
			*source = (struct source){ node->fts_path, *node->fts_statp, false,
						   within };
			return true;
		}
	}
	fts_close(walk->tree);
	walk->tree = NULL;
	return false;
}

static bool next_source(struct walk *walk, struct source *source)
{
	while (!walk->tree || !next_in_tree(walk, source)) {
		char *root[2] = { *walk->paths };

		if (!*root)
			return false;
		walk->paths++;
		*source = (struct source){ STANDARD_INPUT, .is_stdin = !strcmp(*root, "-") };
		if (source->is_stdin ? fstat(STDIN_FILENO, &source->status) :
				       stat(*root, &source->status))
			die(STATUS_NOT_FOUND, "cannot read %s: %m", *root);
		if (source->is_stdin)
			return true;
		walk->tree = must(fts_open(root,
					   FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV,
					   compare_names));
	}
	return true;
}

static void end_walk(struct walk *walk)
{
	if (walk->tree)
		fts_close(walk->tree);
	tdestroy(walk->linked, free);
}

static int open_source(const struct source *source)
{
	return source->is_stdin ? dup(STDIN_FILENO) : open(source->name, O_RDONLY | O_CLOEXEC);
}

static bool is_pipe(const struct source *source)
{
	return source->is_stdin ||
	       !(S_ISREG(source->status.st_mode) || S_ISBLK(source->status.st_mode));
}

/* Seeks to the first run of data from @from on, widened to whole blocks. -1 and ENXIO at the end. */
static off_t seek_data(int fd, off_t from, off_t *end)
{
	off_t start = lseek(fd, from, SEEK_DATA);

	*end = start < 0 ? from : lseek(fd, start, SEEK_HOLE);
	/* A block device knows nothing of holes. */
	if (start < 0 && errno == EINVAL) {
		*end = lseek(fd, 0, SEEK_END);
		start = from < *end ? from : -1;
		errno = ENXIO;
	}
	if (start < 0 || *end < 0)
		return -1;
	*end = round_up(*end, ODESS_BLOCK_SIZE);
	return lseek(fd, round_down(start, ODESS_BLOCK_SIZE), SEEK_SET);
}

/* Looks ahead, so that a refusal does not come after an hour's work. */
static void survey(struct input *input, const struct source *source)
{
	u8 head[CONTAINER_HEAD_BYTES];
	ssize_t length;
	int fd;

	if (source->is_stdin ? isatty(STDIN_FILENO) : S_ISCHR(source->status.st_mode))
		die_of_usage("%s is a terminal or another character device", source->name);
	if (is_pipe(source)) {
		input->has_pipe = true;
		return;
	}
	fd = open_source(source);
	if (fd < 0 && !source->within_folder)
		die(STATUS_FAILED, "cannot read %s: %m", source->name);
	if (fd < 0)
		return;
	length = read(fd, head, sizeof(head));
	if (length > 0 && !input->raw)
		refuse_container(source->name, head, length, source->within_folder);
	for (off_t at = 0, end; (at = seek_data(fd, at, &end)) >= 0; at = end)
		input->expected += end - at;
	close(fd);
}

void input_open(struct input *input, char **paths, bool raw)
{
	struct walk first = { .paths = paths, .quiet = true };
	struct source source;

	*input = (struct input){ .walk.paths = paths, .raw = raw, .fd = -1 };
	while (next_source(&first, &source))
		survey(input, &source);
	end_walk(&first);
}

static bool open_next(struct input *input)
{
	struct source source;

	while (next_source(&input->walk, &source)) {
		input->fd = open_source(&source);
		if (input->fd < 0) {
			skip(&input->walk, source.name, errno);
			continue;
		}
		input->files++;
		input->name = source.name;
		input->is_pipe = is_pipe(&source);
		input->file_offset = 0;
		input->data_end = input->is_pipe ? U64_MAX : 0;
		return true;
	}
	return false;
}

static void close_file(struct input *input)
{
	close(input->fd);
	input->fd = -1;
}

/* Moves to the file's next run of data, or closes it. */
static void pass_hole(struct input *input)
{
	off_t end, start = seek_data(input->fd, input->file_offset, &end);
	u64 hole;

	if (start < 0 && errno != ENXIO)
		skip(&input->walk, input->name, errno);
	hole = start < 0 ? lseek(input->fd, 0, SEEK_END) : start;
	hole = max_t(s64, hole - input->file_offset, 0);
	input->hole_bytes += hole;
	input->position += round_up(hole, ODESS_BLOCK_SIZE);
	input->file_offset += hole;
	input->data_end = end;
	if (start < 0)
		close_file(input);
}

/* Returns whole blocks. A file's last one is filled up with zeros. */
static size_t read_blocks(struct input *input, u8 *buffer, size_t room)
{
	size_t wanted = min_t(u64, room, input->data_end - input->file_offset), done = 0;
	ssize_t length = 1;

	while (done < wanted && (length = read(input->fd, buffer + done, wanted - done)) > 0)
		done += length;
	if (length < 0)
		skip(&input->walk, input->name, errno);
	if (length <= 0)
		close_file(input);
	if (input->is_pipe && !input->file_offset && !input->raw)
		refuse_container(input->name, buffer, done, false);
	input->file_offset += done;
	input->bytes_read += done;
	memset(buffer + done, 0, round_up(done, ODESS_BLOCK_SIZE) - done);
	return round_up(done, ODESS_BLOCK_SIZE);
}

bool input_read(struct input *input, u8 *buffer, struct odess_range *piece)
{
	*piece = (struct odess_range){};
	while (input->fd >= 0 || open_next(input)) {
		if (input->file_offset == input->data_end) {
			pass_hole(input);
			continue;
		}
		if (!piece->bytes)
			piece->offset = input->position;
		/* A piece has no gap, and stays within one of the engine's windows. */
		if (input->position != piece->offset + piece->bytes)
			break;
		piece->bytes +=
			read_blocks(input, buffer + piece->bytes,
				    ODESS_BATCH_BYTES - input->position % ODESS_BATCH_BYTES);
		input->position = piece->offset + piece->bytes;
		if (piece->bytes && input->position % ODESS_BATCH_BYTES == 0)
			break;
	}
	return piece->bytes;
}

void input_close(struct input *input)
{
	if (input->fd >= 0)
		close_file(input);
	end_walk(&input->walk);
}
