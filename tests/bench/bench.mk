# SPDX-License-Identifier: GPL-2.0
# tests/bench/space and tests/bench/speed say which variables select what runs.
.PHONY: bench bench-space bench-scale bench-prerequisites

bench-prerequisites:
	@scripts/deps bench
	+@$(MAKE) -s --no-print-directory tool

bench-space: bench-prerequisites
	+@tests/bench/space $(images)

$(B)/release/tests/bench/discard: %: %.o $(B)/release/libodess.a
	$(call link,release)

bench: bench-prerequisites $(B)/release/tests/bench/discard
	+@tests/bench/speed

$(B)/release/tests/bench/scale: extra-libs = -lcmocka
$(B)/release/tests/bench/scale: $(addprefix $(B)/release/,tests/bench/scale.o tests/sim/rig.o \
		tests/sim/device.o tests/sim/data.o libfsck.a libodess.a)
	$(call link,release)

bench-scale: $(B)/release/tests/bench/scale
	@scripts/dataset vm | xargs -d '\n' $<
