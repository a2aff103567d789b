# SPDX-License-Identifier: GPL-2.0
#   install         install-tools and install-module; uninstall undoes all three parts
#   install-tools   the tool, its manuals, the udev rule and the systemd units
#   install-module  the module, for the kernel of KDIR
#   install-dkms    the module's source, for DKMS to build
#   deb             odess-tools and odess-dkms, in $(B)

PREFIX ?= /usr/local
SBINDIR ?= $(PREFIX)/sbin
HELPERDIR ?= $(PREFIX)/libexec/odess
DOCDIR ?= $(PREFIX)/share/doc/odess
UDEVDIR ?= $(PREFIX)/lib/udev
UNITDIR ?= $(PREFIX)/lib/systemd/system
# modprobe looks in one place only, so the system's own prefixes lead there.
MODULEDIR ?= $(filter-out /usr /usr/local,$(PREFIX:/=))/lib/modules

install-settings = B VERSION DESTDIR PREFIX SBINDIR HELPERDIR DOCDIR UDEVDIR UNITDIR MODULEDIR
# The shell leaves the ~ of PREFIX=~/x alone in some modes.
install-value = '$(subst ','\'',$(if $(filter ~/%,$(firstword $(1))),$(HOME)$(1:~/%=/%),$(1)))'
installer = $(foreach name,$(install-settings),$(name)=$(call install-value,$($(name)))) dist/install

.PHONY: install install-tools install-module install-dkms uninstall deb

install: install-tools install-module

install-tools: tool
	@$(installer) add tools

install-module: module
	@$(installer) add module

install-dkms:
	@$(installer) add dkms

uninstall:
	@$(installer) remove tools module dkms

deb:
	@B='$(B)' VERSION=$(VERSION) dist/deb
