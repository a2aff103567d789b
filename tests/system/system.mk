# SPDX-License-Identifier: GPL-2.0
# Tests of a whole Debian system with systemd. TESTS picks some of a guest script's tests by name,
# and ACCEL=kvm does without emulation.
#
#   test-install    make install and make deb from a clone; then DKMS, fstab and a reboot
#   test-autostart  what udev and systemd start and stop, and what they leave alone
#   test-stacking   other block layers above and below a volume
#   test-vm         a virtual machine whose disk is on a volume

system-tests = $(addprefix test-,install autostart stacking vm)

.PHONY: test-system $(system-tests)

test-system:
	+@scripts/run-suites $(system-tests)

$(system-tests): test-%: tool $(B)/release/tests/kselftest/pattern
	+@B='$(B)' tests/system/$* $(TESTS)
