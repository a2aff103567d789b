# SPDX-License-Identifier: GPL-2.0
# Bad media, check and repair. test-media-long sweeps further, with MEDIA_SEEDS volumes.
MEDIA_SEEDS ?= 5
media-tests := sweep engine repair

.PHONY: test-media test-media-long
test-unit: | test-media

define media-variant
$(B)/$(1)/libspecimen.a: $(patsubst %,$(B)/$(1)/tests/%.o,media/specimen media/anatomy sim/data \
		sim/device)
	@rm -f $$@
	$$(AR) rcs $$@ $$^

$(media-tests:%=$(B)/$(1)/tests/media/%): extra-libs = -lcmocka \
	-Wl,--wrap=odess_alloc,--wrap=odess_free
$(media-tests:%=$(B)/$(1)/tests/media/%): %: %.o $(B)/$(1)/tests/media/trial.o \
		$(B)/$(1)/tests/sim/recycle.o \
		$(patsubst %,$(B)/$(1)/lib%.a,specimen fsck odess)
	$$(call link,$(1))
endef

$(foreach variant,release asan fuzz,$(eval $(call media-variant,$(variant))))

test-media: $(media-tests:%=$(B)/asan/tests/media/%) $(B)/asan/odess $(B)/asan/fixture
	@status=0; for program in $(filter $(B)/asan/tests/%,$^); do \
		CMOCKA_MESSAGE_OUTPUT=TAP $$program || { echo "not ok - $$program"; status=1; }; \
	done; \
	PATH='$(abspath $(B))/asan':$$PATH tests/media/tool.sh || status=1; exit $$status

test-media-long: $(media-tests:%=$(B)/release/tests/media/%)
	@export CMOCKA_MESSAGE_OUTPUT=TAP MEDIA_TRIALS=$${MEDIA_TRIALS:-500}; \
	for seed in $$(seq $(MEDIA_SEEDS)); do \
		for program in $^; do MEDIA_SEED=$$seed $$program || exit; done; \
	done
