package main

import (
	"fmt"
	"math"
	"slices"
)

// chartHead gives the chart a background of its own, since a page's theme may not be the system's.
const chartHead = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="system-ui, sans-serif" font-size="13">
<title>%[3]s</title>
<style>
.page { fill: #fff } text { fill: #1f2328 } .own { fill: #0969da } .peer { fill: #8c959f }
@media (prefers-color-scheme: dark) { .page { fill: #0d1117 } text { fill: #e6edf3 } .own { fill: #4493f8 } }
</style>
<rect class="page" width="100%%" height="100%%" rx="6"/>
<text x="16" y="28" font-size="15" font-weight="600">%[3]s</text>
<text x="16" y="47" font-size="12">200 B of arguments, 10 rules. Toolgate (blue) checks a key and stores each decision; the peers log nothing.</text>
`

// chart draws a bar for each line of a column, to one linear scale.
func chart(costs column, own, peers []string) []byte {
	const width, top, pitch, left, longest = 720, 62, 26, 140, 490
	names, least := slices.Concat(own, peers), math.Inf(1)
	for _, name := range names {
		least = min(least, costs[name].value)
	}
	svg := fmt.Appendf(nil, chartHead, width, top+pitch*len(names)+8, "Decisions for each second of server CPU")
	for i, name := range names {
		y, length, class := top+pitch*i, longest*least/costs[name].value, "own"
		if i >= len(own) {
			class = "peer"
		}
		perSecond := 1e6 / costs[name].value
		unit := math.Pow(10, math.Floor(math.Log10(perSecond))-2) // three digits, as in the tables
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect class="%s" x="%d" y="%d" width="%.1f" height="18"/><text x="%.1f" y="%[2]d">%[9]s</text>`+"\n",
			left-10, y+14, name, class, left, y, length, left+length+8, threeDigits(math.Round(perSecond/unit)*unit))
	}
	return append(svg, "</svg>\n"...)
}
