# SPDX-License-Identifier: GPL-2.0
# The tool on the host, under the sanitizers. `make test-tool TOOL_TESTS=export.sh` picks a file.
TOOL_TESTS ?= $(filter-out lib.sh,$(notdir $(wildcard tests/tool/*.sh)))

.PHONY: test-tool
test-unit: | test-tool

fixture-objects := $(patsubst %.c,$(B)/asan/%.o,tests/tool/fixture.c \
	$(filter-out %/main.c,$(wildcard userspace/*.c)))

$(B)/asan/tests/tool/fixture.o: extra-cflags = -iquote userspace
$(B)/asan/fixture: extra-libs = $(tool-libs)
$(B)/asan/fixture: $(fixture-objects) $(B)/asan/libodess.a
	$(call link,asan)

test-tool: $(B)/asan/odess $(B)/asan/fixture
	@status=0; for file in $(TOOL_TESTS); do \
		PATH='$(abspath $(B))/asan':$$PATH tests/tool/$$file || status=1; \
	done; exit $$status
