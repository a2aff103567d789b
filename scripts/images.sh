# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Stores images on a volume, one after another, and compares them with it. For use in a guest
# that has the device for the volume as its first disk and the images as the others.

# Sets IMAGES, their OFFSETS on the volume, and the TOTAL bytes that it must hold.
lay_out_images()
{
	local disk size

	IMAGES=() OFFSETS=() TOTAL=0
	while disk=DISK$((${#IMAGES[@]} + 1)) && [[ ${!disk-} ]]; do
		size=$(blockdev --getsize64 "${!disk}")
		IMAGES+=("${!disk}")
		OFFSETS+=("$TOTAL")
		TOTAL=$((TOTAL + ((size + (1 << 20) - 1) >> 20 << 20)))
	done
}

# store_image INDEX VOLUME REQUEST-SIZE
store_image()
{
	dd "if=${IMAGES[$1]}" "of=$2" "bs=$3" "seek=${OFFSETS[$1]}" iflag=direct \
		oflag=direct,seek_bytes conv=fsync status=none
}

# verify_image INDEX VOLUME. Not with cmp, whose 4 KiB reads take minutes in a guest.
verify_image()
{
	local size raw=driver=raw,file.driver=host_device,file.filename

	size=$(blockdev --getsize64 "${IMAGES[$1]}")
	qemu-img compare -T none --image-opts "$raw=${IMAGES[$1]}" \
		"$raw=$2,offset=${OFFSETS[$1]},size=$size" | sed '/^Images are identical/d'
}
