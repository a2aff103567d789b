# SPDX-License-Identifier: GPL-2.0
# tests/detectors/run says which variables select what runs.
detector-sources := $(wildcard tests/detectors/*.c)

.PHONY: detectors bench-detectors
detectors: $(B)/detectors

$(B)/detectors: extra-libs = -lm
$(B)/detectors: $(detector-sources:%.c=$(B)/release/%.o) $(B)/release/libodess.a
	$(call link,release)

$(B)/asan/tests/unit/detectors: $(patsubst %,$(B)/asan/tests/detectors/%.o,detectors input match pipeline)

bench-detectors:
	@scripts/deps detectors
	+@$(MAKE) -s --no-print-directory detectors
	@B='$(B)' tests/detectors/run $(images)
