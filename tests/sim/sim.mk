# SPDX-License-Identifier: GPL-2.0
sim-objects = $(patsubst %,$(B)/$(1)/tests/sim/%.o,$(2) device data) \
	$(B)/$(1)/libfsck.a $(B)/$(1)/libodess.a

define sim-variant
$(B)/$(1)/tests/sim/crash: extra-libs = -Wl,--wrap=odess_alloc,--wrap=odess_free
$(B)/$(1)/tests/sim/crash: $(call sim-objects,$(1),crash life calls model recycle)
	$$(call link,$(1))
endef
$(foreach variant,release asan tsan,$(eval $(call sim-variant,$(variant))))
