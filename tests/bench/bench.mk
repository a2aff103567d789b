# SPDX-License-Identifier: GPL-2.0
# tests/bench/space and tests/bench/speed say which variables select what runs.
.PHONY: bench bench-space bench-prerequisites

bench-prerequisites:
	@scripts/deps bench
	+@$(MAKE) -s --no-print-directory tool

bench-space: bench-prerequisites
	+@tests/bench/space $(images)

bench: bench-prerequisites
	+@tests/bench/speed
