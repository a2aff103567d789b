# SPDX-License-Identifier: GPL-2.0
B ?= build

all:

include $(wildcard */*.mk tests/*/*.mk)
