// SPDX-License-Identifier: GPL-2.0
/* What reserved.rs needs of macros, inline functions and optional parts of the kernel. */

#include <linux/cpumask.h>
#include <linux/crc32.h>
#include <linux/io.h>
#include <linux/ioport.h>
#include <linux/libnvdimm.h>
#include <linux/mm.h>
#include <linux/of.h>
#include <linux/of_reserved_mem.h>
#include <linux/preempt.h>
#include <linux/processor.h>

#ifdef CONFIG_X86_64
#include <asm/special_insns.h>
#endif

#include "shim.h"

/* Finds what reserve_mem= or the device tree has reserved under @name. */
bool evtrace_shim_find_reserved(const char *name, u64 *start, u64 *size)
{
	struct device_node *parent __free(device_node) = of_find_node_by_path("/reserved-memory");
	struct device_node *node __free(device_node) = NULL;
	struct reserved_mem *reserved = NULL;
	phys_addr_t base, length;

	if (reserve_mem_find_by_name(name, &base, &length)) {
		*start = base;
		*size = length;
		return true;
	}
	if (parent)
		node = of_get_child_by_name(parent, name);
	/* The kernel allocates from a reusable region. */
	if (node && !of_property_read_bool(node, "reusable"))
		reserved = of_reserved_mem_lookup(node);
	if (!reserved)
		return false;
	*start = reserved->base;
	*size = reserved->size;
	return true;
}

/* Claims a range that is neither the kernel's RAM nor a driver's. */
bool evtrace_shim_claim_range(u64 start, u64 size)
{
	if (region_intersects(start, size, IORESOURCE_SYSTEM_RAM, IORES_DESC_NONE) !=
	    REGION_DISJOINT)
		return false;
	return request_mem_region(start, size, "evtrace");
}

void evtrace_shim_release_range(u64 start, u64 size)
{
	release_mem_region(start, size);
}

void *evtrace_shim_map_range(u64 start, u64 size)
{
	return memremap(start, size, MEMREMAP_WB);
}

void evtrace_shim_unmap_range(void *start)
{
	memunmap(start);
}

/* Maps @size bytes from @start and then @last, from the offset that @vma asks for. */
int evtrace_shim_mmap_range(struct vm_area_struct *vma, u64 start, size_t size, struct page *last)
{
	unsigned long pages = size >> PAGE_SHIFT, count = vma_pages(vma), first;
	int error = 0;

	if (vma->vm_pgoff > pages || count > pages + 1 - vma->vm_pgoff)
		return -ENXIO;
	first = min(count, pages - vma->vm_pgoff);
	if (first)
		error = remap_pfn_range(vma, vma->vm_start, PHYS_PFN(start) + vma->vm_pgoff,
					first << PAGE_SHIFT, vma->vm_page_prot);
	if (!error && first < count)
		error = remap_pfn_range(vma, vma->vm_end - PAGE_SIZE, page_to_pfn(last), PAGE_SIZE,
					vma->vm_page_prot);
	return error;
}

bool evtrace_shim_can_write_back(void)
{
	return IS_ENABLED(CONFIG_X86_64) || IS_ENABLED(CONFIG_ARM64) ||
	       IS_ENABLED(CONFIG_ARCH_HAS_PMEM_API);
}

/* Waits until these bytes are in RAM. The function tracer sees the kernel's own ways to do so. */
void evtrace_shim_write_back(const void *start, size_t size)
{
	/* The stores come before the cleaning, and that before whatever follows. */
	mb();
#if defined(CONFIG_X86_64)
	unsigned long line = boot_cpu_data.x86_clflush_size;

	for (void *at = PTR_ALIGN_DOWN((void *)start, line); at < start + size; at += line)
		clwb(at);
#elif defined(CONFIG_ARM64)
	unsigned long line = 4UL << SYS_FIELD_GET(CTR_EL0, DminLine, read_cpuid_cachetype());

	for (void *at = PTR_ALIGN_DOWN((void *)start, line); at < start + size; at += line)
		asm volatile("dc civac, %0" : : "r" (at) : "memory");
#else
	arch_wb_cache_pmem((void *)start, size);
#endif
	/* See above. */
	mb();
}

/* Continues @crc, and returns true, if the kernel has that algorithm and can use it here. */
bool evtrace_shim_crc32c(u32 *crc, const void *start, size_t size)
{
	/* On x86 it asks for the FPU, which warns in an NMI. */
	if (!IS_BUILTIN(CONFIG_CRC32) || in_nmi())
		return false;
	*crc = crc32c(*crc, start, size);
	return true;
}

bool evtrace_shim_cpu_present(u32 cpu)
{
	return cpu < nr_cpu_ids && cpu_present(cpu);
}
