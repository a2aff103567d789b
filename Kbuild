# SPDX-License-Identifier: GPL-2.0
odess-sources := $(wildcard $(addprefix $(src)/kmod/,*.c reduce/*.c store/*.c))
odess-objects := $(sort $(patsubst $(src)/%.c,%.o,$(odess-sources)))
odess-avx2 := $(filter %-avx2.o,$(odess-objects))

obj-m := dm-odess.o
dm-odess-y := $(filter-out $(odess-avx2),$(odess-objects))
ccflags-y := -I$(src)/kmod

# User-Mode Linux on x86-64 defines this too.
dm-odess-$(CONFIG_X86_64) += $(odess-avx2)

$(foreach object,$(odess-avx2), \
	$(eval CFLAGS_$(object) += $(CC_FLAGS_FPU) -mavx2) \
	$(eval CFLAGS_REMOVE_$(object) += $(CC_FLAGS_NO_FPU)))
