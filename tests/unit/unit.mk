# SPDX-License-Identifier: GPL-2.0
# Every tests/unit/NAME.c is a cmocka program. `make test-unit UNIT="delta index"` runs just those.
UNIT ?= $(sort $(basename $(notdir $(wildcard tests/unit/*.c))))
unit-programs = $(UNIT:%=$(B)/asan/tests/unit/%)

.PHONY: unit-programs test-unit
unit-programs: $(unit-programs)

$(unit-programs): extra-libs += -lcmocka
$(unit-programs): %: %.o $(B)/asan/libodess.a
	$(call link,asan)

# A program that a sanitizer ends has printed no verdict of its own.
test-unit: $(unit-programs)
	@status=0; for program in $^; do \
		CMOCKA_MESSAGE_OUTPUT=TAP $$program || { echo "not ok - $$program"; status=1; }; \
	done; exit $$status
