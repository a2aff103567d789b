# SPDX-License-Identifier: GPL-2.0
# KDIR picks the kernel. Without it, ARCH=um and ARCH=arm64 take those of scripts/kernel, and
# otherwise it is the running kernel, or Debian's 6.12 if that has no headers here.
running-headers = $(wildcard /lib/modules/$(shell uname -r)/build)
KDIR ?= $(or $(if $(ARCH),,$(running-headers)),$(shell scripts/kernel $(filter um arm64,$(ARCH))))

.PHONY: all module
all: module tool

module:
	+@built=$$(B='$(B)' scripts/module '$(KDIR)') && cp "$$built" '$(B)/dm-odess.ko'
