# SPDX-License-Identifier: GPL-2.0
# `make fuzz FUZZ_TARGETS="page commit" FUZZ_SECONDS=60` runs just those, side by side.
fuzz-targets := super commit page frame delta options
FUZZ_TARGETS ?= $(fuzz-targets)
FUZZ_SECONDS ?= 600

fuzz-parts = $(patsubst %,$(B)/$(1)/tests/fuzz/%.o,subject $(fuzz-targets)) \
	$(patsubst %,$(B)/$(1)/lib%.a,specimen fsck odess)

.PHONY: fuzz test-fuzz-seeds
test-unit: | test-fuzz-seeds

$(B)/fuzz/fuzzer: extra-libs = -fsanitize=fuzzer -Wl,--wrap=odess_alloc,--wrap=odess_free
$(B)/fuzz/fuzzer: $(B)/fuzz/tests/fuzz/fuzzer.o $(B)/fuzz/tests/sim/recycle.o $(call fuzz-parts,fuzz)
	$(call link,fuzz)

# Tracing the comparisons of these long loops would take half the time, and teach nothing.
untraced = -fno-sanitize-coverage=trace-cmp
$(B)/fuzz/userspace/fsck/%.o: extra-cflags = $(untraced)
$(B)/fuzz/tests/%.o: extra-cflags = $(untraced)
$(patsubst %,$(B)/fuzz/kmod/%.o,store/item store/page store/table store/table-load reduce/index): \
	extra-cflags = $(untraced)

$(B)/asan/tests/fuzz/seeds: %: %.o $(call fuzz-parts,asan)
	$(call link,asan)

fuzz: $(B)/fuzz/fuzzer
	@tests/fuzz/run $< $(FUZZ_SECONDS) $(FUZZ_TARGETS)

test-fuzz-seeds: $(B)/asan/tests/fuzz/seeds
	@$< || { echo "not ok - $<"; exit 1; }
