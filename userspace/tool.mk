# SPDX-License-Identifier: GPL-2.0
# $(B)/odess, and $(B)/V/odess for each variant V of engine.mk.
VERSION = 0.1.0

tool-sources := $(sort $(wildcard userspace/*.c userspace/fsck/*.c))
tool-libs = -ldevmapper -lblkid -luuid -ljson-c

.PHONY: tool
tool: $(B)/odess

$(B)/odess: $(B)/release/odess
	cp -f $< $@

define tool-variant
$(tool-sources:%.c=$(B)/$(1)/%.o): extra-cflags = -iquote userspace -DTOOL_VERSION='"$(VERSION)"'
$(B)/$(1)/userspace/main.o: userspace/tool.mk

$(B)/$(1)/odess: extra-libs = $(tool-libs)
$(B)/$(1)/odess: $(tool-sources:%.c=$(B)/$(1)/%.o) $(B)/$(1)/libodess.a
	$$(call link,$(1))
endef

$(foreach variant,release asan tsan,$(eval $(call tool-variant,$(variant))))
