# SPDX-License-Identifier: GPL-2.0
# Draws speed.ratios, which report.awk writes, as bars that start from dm-vdo's result.
figures = system("wc -l <speed.ratios") - 1
sides = words(system("head -n 1 speed.ratios")) - 1
thickness = 0.8 / sides

set terminal pngcairo size 1100, 140 + figures * 12 * (sides + 1) font "sans,10" noenhanced
set output "speed.png"
set key outside top center horizontal
set logscale x 2
set xrange [*<0.5:4<*]
set xlabel "times better than dm-vdo"
set yrange [figures - 0.5:-0.5]
set ytics scale 0
set grid xtics
set style fill solid noborder
set arrow from 1, graph 0 to 1, graph 1 nohead front

top(side) = $0 - 0.4 + (side - 1) * thickness
plot for [side = 1:sides] "speed.ratios" \
	using (column(side + 1)):0:(1):(column(side + 1)):(top(side)):(top(side) + thickness):ytic(1) \
	with boxxyerror title columnheader(side + 1)
