# SPDX-License-Identifier: GPL-2.0
# Reads the table of rows, then samples "ROW FIGURE SIDE VALUE [BACKGROUND]" sorted by value.
# Prints the table of results, and writes the ratios to dm-vdo to the file that "plot" names.

function median(key, n)
{
	n = count[key]
	return (sample[key, int((n + 1) / 2)] + sample[key, int(n / 2) + 1]) / 2
}

function spread(key)
{
	return median(key) > 0 ? 100 * (sample[key, count[key]] - sample[key, 1]) / median(key) : 0
}

function short(value)
{
	if (value >= 10000)
		return sprintf("%.1fk", value / 1000)
	return sprintf(value >= 100 ? "%.0f" : value >= 10 ? "%.1f" : "%.2f", value)
}

# How many times better than dm-vdo, or 0 if that has no answer.
function ratio(figure, side, ours, theirs)
{
	if (side == "vdo" || !((figure, "vdo") in count) || !((figure, side) in count))
		return 0
	ours = median(figure SUBSEP side)
	theirs = median(figure SUBSEP "vdo")
	if (!ours || !theirs)
		return 0
	return better[figure] == "more" ? ours / theirs : theirs / ours
}

function cell(figure, side, key, text, times)
{
	key = figure SUBSEP side
	if (!(key in count))
		return "-"
	text = sprintf("%s ~%.0f%%", short(median(key)), spread(key))
	times = ratio(figure, side)
	if (times && side != "linear")
		text = text sprintf(" %sx%s", short(times), times < floor[key] ? "!" : "")
	if (background[key] >= 50)
		notes = notes sprintf("  %s, %s: up to %d ms\n", title[figure], side, background[key])
	return text
}

function print_figure(figure, s, line, points)
{
	line = sprintf("%-44s %-6s", title[figure], unit[figure])
	points = "\"" title[figure] "\""
	for (s = 1; s <= side_count; s++) {
		line = line sprintf(" %-20s", cell(figure, side_list[s]))
		if (side_list[s] != "vdo")
			points = points " " (ratio(figure, side_list[s]) ? ratio(figure, side_list[s]) : "NaN")
	}
	sub(/ +$/, "", line)
	print line
	print points >plot
}

BEGIN {
	side_count = split(sides, side_list, " ")
}

NR == FNR {
	if (/^#/ || !index(" " rows " ", " " $1 " "))
		next
	split($0, field, / *\| */)
	figure = $1 SUBSEP (++figures_in[$1])
	order[++figure_count] = figure
	title[figure] = field[2]
	unit[figure] = field[3]
	better[figure] = field[4]
	floor[figure, "odess"] = field[5] + 0
	floor[figure, "odess-lz4"] = field[6] + 0
	next
}

{
	measured[$1, $2]
	sample[$1, $2, $3, ++count[$1, $2, $3]] = $4
	if ($5 > background[$1, $2, $3] + 0)
		background[$1, $2, $3] = $5
}

END {
	print "~ is the range over the median; x is times better than dm-vdo; ! is under the floor.\n"
	printf "%-51s", ""
	printf "figure" >plot
	for (s = 1; s <= side_count; s++) {
		printf s < side_count ? " %-20s" : " %s\n", side_list[s]
		if (side_list[s] != "vdo")
			printf " %s", side_list[s] >plot
	}
	print "" >plot
	for (i = 1; i <= figure_count; i++)
		if (order[i] in measured)
			print_figure(order[i])
	printf "\nCPU time spent in the background after the final flush:%s",
		notes ? "\n" notes : " under 50 ms throughout\n"
}
