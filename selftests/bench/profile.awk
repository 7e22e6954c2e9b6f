# SPDX-License-Identifier: GPL-2.0
#
# Reads lines of /proc/kallsyms and lines "ADDRESS ~ COUNT", sorted together.
# Prints the counts by function, and writes those of single instructions to $details.

function low_bits(address) {
	return strtonum("0x" substr(address, 9))
}

BEGIN {
	name = "(user space)"
}

$2 != "~" {
	if ($1 ~ /^ffff/) {
		name = $3
		start = low_bits($1)
	}
	next
}

{
	total[name] += $3 / pieces
	place = sprintf("%s+0x%x", name, low_bits($1) - start)
	if (!(place in single))
		places[count++] = place
	single[place] += $3 / pieces
}

END {
	for (name in total) {
		if (total[name] >= 0.5)
			printf "%8.1f  %s\n", total[name], name
	}
	for (i = 0; i < count; i++)
		printf "%s %.2f\n", places[i], single[places[i]] >details
}
