# SPDX-License-Identifier: GPL-2.0
# `make kselftest` lays the tests out in $(B)/kselftest as the kernel's "make install" would.
#
#   test-guest       the quick tests; TESTS="io.sh faults.sh" picks some, KERNEL=um another guest
#   test-guest-long  long-*.sh and swap.sh: gigabytes of data, hundreds of crashes
#   test-debug       the quick tests and the stress, under the kernel's checkers, without warnings
#   test-stress      that stress alone, for STRESS_SECONDS
#   test-kernels     the quick tests on 6.1 and 7.3, and a build for arm64, without warnings
#   bench-keys       Odess features inside the kernel, vector against scalar

KERNEL ?= 6.12
STRESS_SECONDS ?= 1200

kselftest-scripts := $(filter-out lib.sh,$(notdir $(wildcard tests/kselftest/*.sh)))
kselftest-programs := $(patsubst %.c,$(B)/release/%,$(wildcard tests/kselftest/*.c))
kselftest-long := $(filter long-%,$(kselftest-scripts))
kselftest-quick := $(filter-out long-% stress.sh swap.sh,$(kselftest-scripts))

# Only Debian's kernels have the drivers that stock-*.sh need.
quick-tests = $(or $(TESTS),$(filter-out $(if $(filter um debug,$(1)),stock-%),$(kselftest-quick)))
in-guest = B='$(B)' tests/kselftest/run --kernel $(1)

.PHONY: kselftest test-guest test-guest-long test-debug test-stress test-kernels bench-keys

$(kselftest-programs): %: %.o $(B)/release/libodess.a
	$(call link,release)

kselftest: tool $(kselftest-programs)
	@B='$(B)' tests/kselftest/install $(kselftest-programs) '$(B)/odess'

test-guest: kselftest
	+@$(call in-guest,$(KERNEL)) -- $(call quick-tests,$(KERNEL))

test-guest-long: kselftest
	+@$(call in-guest,um) --memory 3G --timeout 7200 -- $(or $(TESTS),$(kselftest-long))
	+@$(call in-guest,um) --memory 256M --disk 2G -- swap.sh

test-debug: kselftest
	+@B='$(B)' scripts/module "$$(scripts/kernel debug)" W=1 KCFLAGS=-Werror
	+@$(call in-guest,debug) --memory 3G --timeout 14400 -- $(call quick-tests,debug)
	+@$(MAKE) --no-print-directory test-stress

test-stress: kselftest
	+@$(call in-guest,debug) --memory 3G --cpus 2 --timeout $$(($(STRESS_SECONDS) + 1800)) -- \
		STRESS_SECONDS=$(STRESS_SECONDS) stress.sh

test-kernels: kselftest
	+@for flavour in 6.1 6.12 7.3 arm64; do \
		B='$(B)' scripts/module "$$(scripts/kernel $$flavour)" W=1 KCFLAGS=-Werror \
			$$([ $$flavour != arm64 ] || echo ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-) \
			|| exit; \
	done
	+@$(call in-guest,6.1) -- $(call quick-tests,6.1)
	+@$(call in-guest,7.3) -- $(call quick-tests,7.3)

bench-keys:
	+@B='$(B)' tests/kselftest/keys/run
