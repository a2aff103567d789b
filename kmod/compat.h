/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between the kernel versions and architectures that the module builds for. */
#ifndef ODESS_COMPAT_H
#define ODESS_COMPAT_H

#include <linux/types.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 5, 0)
#define ODESS_OPEN_WRITE BLK_OPEN_WRITE
#else
#define ODESS_OPEN_WRITE FMODE_WRITE
#endif

#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

#ifdef CONFIG_UML
/* It copies the host's flags, and the host saves the registers. */
#define odess_kernel_saves(registers) true
#else
#define odess_kernel_saves(registers) cpu_has_xfeatures(XFEATURE_MASK_SSE | (registers), NULL)
#endif

static inline enum odess_simd odess_simd_begin(void)
{
	if (!boot_cpu_has(X86_FEATURE_AVX2) || !odess_kernel_saves(XFEATURE_MASK_YMM))
		return ODESS_SIMD_NONE;
	kernel_fpu_begin();
	if (boot_cpu_has(X86_FEATURE_AVX512BW) && boot_cpu_has(X86_FEATURE_AVX512VBMI) &&
	    boot_cpu_has(X86_FEATURE_GFNI) && boot_cpu_has(X86_FEATURE_AVX512_BF16) &&
	    odess_kernel_saves(XFEATURE_MASK_AVX512))
		return ODESS_SIMD_AVX512;
	return ODESS_SIMD_AVX2;
}

static inline void odess_simd_end(void)
{
	kernel_fpu_end();
}
#else
static inline enum odess_simd odess_simd_begin(void)
{
	return ODESS_SIMD_NONE;
}

static inline void odess_simd_end(void)
{
}
#endif

#endif
