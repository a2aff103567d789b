# SPDX-License-Identifier: GPL-2.0
odess-sources := $(wildcard $(addprefix $(src)/kmod/,*.c reduce/*.c store/*.c))
odess-objects := $(sort $(patsubst $(src)/%.c,%.o,$(odess-sources)))
odess-vector := kmod/reduce/features-avx2.o kmod/reduce/features-avx512.o

obj-m := dm-odess.o
dm-odess-y := $(filter-out $(odess-vector),$(odess-objects))
ccflags-y := -I$(src)/kmod

# User-Mode Linux on x86-64 defines this too.
dm-odess-$(CONFIG_X86_64) += $(odess-vector)

CFLAGS_kmod/reduce/features-avx2.o += $(CC_FLAGS_FPU) -mavx2
CFLAGS_kmod/reduce/features-avx512.o += $(CC_FLAGS_FPU) -mavx512bw
$(foreach object,$(odess-vector),$(eval CFLAGS_REMOVE_$(object) += $(CC_FLAGS_NO_FPU)))

# Each check is a call, which spills every vector to the stack. The host's tests have the checks.
# Older kernels name an object without its folder.
$(foreach object,$(odess-vector) $(notdir $(odess-vector)), \
	$(foreach checker,KASAN UBSAN,$(eval $(checker)_SANITIZE_$(object) := n)))
