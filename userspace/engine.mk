# SPDX-License-Identifier: GPL-2.0
# The engine and its userspace platform as a static library, in four variants:
#
#   release  optimised; honours CPPFLAGS, CFLAGS and LDFLAGS
#   asan     AddressSanitizer and UBSan
#   tsan     ThreadSanitizer
#   fuzz     clang, with both sanitizers and libFuzzer's coverage
#
# In all but release, odess_warn_on() aborts. For a variant V, other fragments may use:
#
#   $(B)/V/PATH.o    built from any PATH.c of the tree; set extra-cflags on it for more flags
#   $(B)/V/libodess.a
#   $(call link,V)   a recipe that links $^ into $@; set extra-libs on the target for more
#
#   $(B)/asan/example: extra-libs = -lcmocka
#   $(B)/asan/example: $(B)/asan/tests/example.o $(B)/asan/libodess.a
#           $(call link,asan)
#
# A fuzzer sets extra-libs = -fsanitize=fuzzer.

CFLAGS ?= -O2 -g
FUZZ_CC ?= clang-14
WERROR ?= -Werror

engine-sources := $(sort $(wildcard kmod/reduce/*.c kmod/store/*.c userspace/platform/*.c))
ifeq ($(filter x86_64-%,$(shell $(CC) -dumpmachine)),)
engine-sources := $(filter-out %-avx2.c %-avx512.c,$(engine-sources))
endif

user-cppflags = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Ikmod -Iuserspace/platform
user-cflags = -pthread -fno-strict-aliasing -Wall -Wextra $(WERROR) -Wno-unused-parameter \
	-Wmissing-prototypes -Wvla
engine-libs = -pthread -lzstd -llz4 -lxxhash

testing-flags = -DODESS_TESTING -g -fno-omit-frame-pointer
memory-checks = -fsanitize=address,undefined -fno-sanitize-recover=all

cc-release = $(CC) $(CPPFLAGS) $(CFLAGS)
cc-asan = $(CC) $(testing-flags) -O1 $(memory-checks)
cc-tsan = $(CC) $(testing-flags) -O2 -fsanitize=thread
cc-fuzz = $(FUZZ_CC) $(testing-flags) -O2 $(memory-checks) -fsanitize=fuzzer-no-link

link = $(cc-$(1)) $(if $(filter release,$(1)),$(LDFLAGS)) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
	$(extra-libs) $(engine-libs)

define engine-variant
$(B)/$(1)/%.o: %.c userspace/engine.mk
	@mkdir -p $$(@D)
	$$(cc-$(1)) $$(user-cppflags) $$(user-cflags) $$(extra-cflags) -MMD -MP -c -o $$@ $$<

$(B)/$(1)/kmod/reduce/features-avx2.o: extra-cflags = -mavx2
$(B)/$(1)/kmod/reduce/features-avx512.o: extra-cflags = -mavx512bw

$(B)/$(1)/libodess.a: $(engine-sources:%.c=$(B)/$(1)/%.o)
	@rm -f $$@
	$$(AR) rcs $$@ $$^

-include $(wildcard $(addprefix $(B)/$(1)/,*/*.d */*/*.d */*/*/*.d))
endef

$(foreach variant,release asan tsan fuzz,$(eval $(call engine-variant,$(variant))))
