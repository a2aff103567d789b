// SPDX-License-Identifier: GPL-2.0
#include "cli.h"
#include "containers.h"

#define MAGIC(offset, text) offset, text, sizeof(text) - 1
#define QEMU_IMAGE(what, format) \
	what, true, "Convert it first: qemu-img convert -f " format " -O raw IMAGE IMAGE.raw"
#define COMPRESSED(what, command) \
	"compressed with " what, false, "Unpack it on the way: " command " FILE | odess estimate -"

static const struct container {
	size_t offset;
	const char *magic;
	size_t length;
	const char *what;
	bool is_disk;
	const char *remedy;
} containers[] = {
	{ MAGIC(0, "QFI\xfb\0\0\0\1"), QEMU_IMAGE("a qcow image", "qcow") },
	{ MAGIC(0, "QFI\xfb"), QEMU_IMAGE("a qcow2 image", "qcow2") },
	{ MAGIC(0, "QED\0"), QEMU_IMAGE("a QED image", "qed") },
	{ MAGIC(0, "KDMV"), QEMU_IMAGE("a VMDK image", "vmdk") },
	{ MAGIC(0, "COWD\1\0\0\0"), QEMU_IMAGE("a VMDK image", "vmdk") },
	{ MAGIC(0, "vhdxfile"), QEMU_IMAGE("a VHDX image", "vhdx") },
	{ MAGIC(0, "conectix"), QEMU_IMAGE("a VHD image", "vpc") },
	{ MAGIC(64, "\x7f\x10\xda\xbe"), QEMU_IMAGE("a VDI image", "vdi") },
	{ MAGIC(0, "WithoutFreeSpace"), QEMU_IMAGE("a Parallels image", "parallels") },
	{ MAGIC(0, "WithouFreSpacExt"), QEMU_IMAGE("a Parallels image", "parallels") },
	{ MAGIC(0, "# Disk DescriptorFile"), "a VMDK descriptor", false,
	  "Convert it first: qemu-img convert -f vmdk -O raw IMAGE IMAGE.raw" },
	{ MAGIC(0, "VMA\0\0\0\0\1"), "a VMA backup", true, "Unpack it first with vma extract." },
	{ MAGIC(0, "LUKS\xba\xbe"), "encrypted with LUKS", false,
	  "Encryption belongs below odess: open it with cryptsetup and measure that." },
	{ MAGIC(0, "\x1f\x8b\x08"), COMPRESSED("gzip", "zcat") },
	{ MAGIC(0, "\3757zXZ\0"), COMPRESSED("xz", "xzcat") },
	{ MAGIC(0, "\x28\xb5\x2f\xfd"), COMPRESSED("zstd", "zstdcat") },
	{ MAGIC(0, "\x04\x22\x4d\x18"), COMPRESSED("lz4", "lz4cat") },
	{ MAGIC(4, "1AY&SY"), COMPRESSED("bzip2", "bzcat") },
	{ MAGIC(0, "PK\3\4"), COMPRESSED("zip", "unzip -p") },
};

/* A tar file whose first member is the description of a machine. */
static bool is_ova(const u8 *head, size_t bytes)
{
	return bytes >= CONTAINER_HEAD_BYTES && !memcmp(head + 257, "ustar", 5) &&
	       memmem(head, 100, ".ovf", sizeof(".ovf"));
}

static _Noreturn void refuse(const char *name, const char *what, const char *remedy)
{
	die(STATUS_REFUSED,
	    "%s is %s, so these are not the bytes that a volume would hold\n%s\nTo measure it as it is, add --raw.",
	    name, what, remedy);
}

void refuse_container(const char *name, const u8 *head, size_t bytes, bool within_folder)
{
	for (const struct container *c = containers; c < containers + ARRAY_SIZE(containers); c++) {
		if ((c->is_disk || !within_folder) && c->offset + c->length <= bytes &&
		    !memcmp(head + c->offset, c->magic, c->length))
			refuse(name, c->what, c->remedy);
	}
	if (is_ova(head, bytes))
		refuse(name, "an OVA archive",
		       "Unpack it with tar, then convert its disks: qemu-img convert -O raw DISK DISK.raw");
}
