# SPDX-License-Identifier: GPL-2.0
# The engine on a simulated device. SEED picks another set of runs for the simulator.
SEED ?= 1

sim-program = $(B)/$(1)/tests/sim/$(2)
sim-objects = $(patsubst %,$(B)/$(1)/tests/sim/%.o,$(2) device data) \
	$(B)/$(1)/libfsck.a $(B)/$(1)/libodess.a
sim-rigged = faults pacing savings limits aging

define sim-variant
$(call sim-program,$(1),crash): extra-libs = -Wl,--wrap=odess_alloc,--wrap=odess_free
$(call sim-program,$(1),crash): $(call sim-objects,$(1),crash life calls model recycle)
	$$(call link,$(1))

$(sim-rigged:%=$(call sim-program,$(1),%)): extra-libs = -lcmocka
$(sim-rigged:%=$(call sim-program,$(1),%)): %: %.o $(call sim-objects,$(1),rig)
	$$(call link,$(1))
endef
$(foreach variant,release asan tsan,$(eval $(call sim-variant,$(variant))))

# $(call sim-suite,NAME,VARIANT,PROGRAM,ARGUMENTS)
define sim-suite
.PHONY: $(1)
$(1): $(call sim-program,$(2),$(3))
	@CMOCKA_MESSAGE_OUTPUT=TAP TSAN_OPTIONS=halt_on_error=1 $$< $(4) || \
		{ echo "not ok - $(1)"; false; }
endef

sim-threads = -s $(SEED) threads=$(1)0 threads-one-block=$(1)0 threads-slow=$(2)0 \
	threads-many=$(2)0 threads-full=$(2)0 threads-wide=$(1)

$(eval $(call sim-suite,sim-cuts,asan,crash,-a -s $(SEED) \
	small=1000 sparse=700 young=100 roomy=100 busy=120 full=90 wide=10 cramped=10))
$(eval $(call sim-suite,sim-asan-threads,asan,crash,$(call sim-threads,4,2)))
$(eval $(call sim-suite,sim-tsan-threads,tsan,crash,$(call sim-threads,2,1)))
$(eval $(call sim-suite,sim-faults,asan,faults))
$(eval $(call sim-suite,sim-pacing,asan,pacing))
$(eval $(call sim-suite,sim-savings,asan,savings))
$(eval $(call sim-suite,sim-limits,release,limits))

# 12,500 cuts each.
sim-parts = 1 2 3 4 5 6 7 8
$(foreach part,$(sim-parts),$(eval $(call sim-suite,sim-long-$(part),release,crash, \
	-a -s $(SEED)$(part)000 small=6000 sparse=4400 young=300 roomy=300 busy=800 full=540 \
	wide=80 cramped=80)))
$(eval $(call sim-suite,sim-long-threads,release,crash,$(call sim-threads,100,50)))
$(eval $(call sim-suite,sim-long-tsan-threads,tsan,crash,$(call sim-threads,20,8)))

sim-together = $(MAKE) -s -k -j$(shell nproc) --output-sync --no-print-directory

.PHONY: test-sim test-sim-long test-sim-mutants bench-aging
test-sim:
	+@$(sim-together) sim-cuts sim-tsan-threads sim-asan-threads sim-limits sim-faults \
		sim-pacing sim-savings

test-sim-long:
	+@$(sim-together) sim-long-threads sim-long-tsan-threads $(sim-parts:%=sim-long-%)

test-sim-mutants:
	+@tests/sim/mutate

bench-aging: $(call sim-program,release,aging)
	@tests/sim/bench-aging $<
