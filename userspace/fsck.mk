# SPDX-License-Identifier: GPL-2.0
# $(B)/V/libfsck.a: check and repair without their commands. It goes before libodess.a.
fsck-sources := $(filter-out %/commands.c,$(sort $(wildcard userspace/fsck/*.c)))

define fsck-variant
$(B)/$(1)/libfsck.a: $(fsck-sources:%.c=$(B)/$(1)/%.o)
	@rm -f $$@
	$$(AR) rcs $$@ $$^
endef

$(foreach variant,release asan tsan fuzz,$(eval $(call fsck-variant,$(variant))))
