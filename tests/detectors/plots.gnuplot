# SPDX-License-Identifier: GPL-2.0
# Draws detectors-$plot_name.png from the tables that tests/detectors/run leaves as *.tsv.
set terminal pngcairo size 1000, 420 font "sans,10" noenhanced
set output "detectors-" . plot_name . ".png"
set datafile separator "\t"
set border 3
set tics nomirror
set grid ytics
set key outside top center horizontal

# Tables with a row for each of the five detectors list them in this order.
names = "N-Transform Finesse 'Odess as published' 'Odess, vector path' 'dm-odess default'"
colours = "#999999 #e69f00 #56b4e9 #0072b2 #009e73"

# One cluster of bars for each label in the first column.
set style data histograms
set style histogram clustered gap 1
set style fill solid noborder
bars(file, column) = sprintf("plot for [i = 1:5] '%s' every 5::(i - 1) using %d:xtic(1) \
	linecolor rgb word(colours, i) title word(names, i)", file, column)

if (plot_name eq "speed") {
	set ylabel "MiB/s on one core"
	set yrange [0:*]
	eval bars("speed-1.tsv", 4)
}

if (plot_name eq "accuracy") {
	set multiplot layout 1, 2
	set ylabel "error: mean and standard deviation"
	set xtics rotate by 30 right
	set bmargin 7
	set offsets 0.5, 0.5, 0, 0
	set style data yerrorbars
	do for [panel = 1:2] {
		file = sprintf("accuracy-%d.tsv", panel)
		plot file using ($0 - 0.2):2:3 title "replaced" linecolor rgb "#999999" pointtype 7, \
			"" using 0:4:5:xtic(1) title "shifted" linecolor rgb "#e69f00" pointtype 7, \
			"" using ($0 + 0.2):6:7 title "real" linecolor rgb "#0072b2" pointtype 7
		set ylabel "the same for published Odess, by sampling rate"
	}
	unset multiplot
}

if (plot_name eq "system") {
	set terminal pngcairo size 1000, 620 font "sans,10" noenhanced
	set output "detectors-system.png"
	set multiplot layout 2, 2 margins 0.07, 0.98, 0.06, 0.94 spacing 0.08, 0.12
	set key inside top left vertical Left reverse
	set yrange [0:*]
	do for [panel = 1:2] {
		file = sprintf("system-%d.tsv", panel)
		set title word("'Content-defined 8 KiB chunks' 'Fixed 4 KiB blocks'", panel)
		set ylabel "delta ratio"
		eval bars(file, 4)
		unset key
		set ylabel "MiB/s on one core"
		eval bars(file, 7)
	}
	unset multiplot
}
