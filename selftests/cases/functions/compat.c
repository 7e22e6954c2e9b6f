// SPDX-License-Identifier: GPL-2.0
/* Calls getpid() as a 32-bit program does. Among the native calls, its number is writev()'s. */

#include <unistd.h>

int main(void)
{
	long result = 20;

	asm volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	return result != getpid();
}
