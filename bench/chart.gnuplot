# Draws chart.png from report.awk's `points`: each workload's speed-up over each main peer.
workloads = "stream gather std-map stencil black-scholes lattice mandelbrot bound virtual n-body monte-carlo path-tracer newton"
row(name) = sum [k=1:words(workloads)] (word(workloads, k) eq name ? k : 0)
# A point's height, if its line is of that part of the table.
place(part, peer, shift) = strstrt(strcol(1), part) == 1 && strcol(2) eq peer && row(strcol(3)) ? row(strcol(3)) + shift : NaN

set terminal pngcairo size 1200,620 font "sans,11"
set output "chart.png"
set datafile separator "|"
set multiplot layout 1,2
set logscale x 2
set xrange [0.0625:128]
set xtics ("1/8" 0.125, "1/4" 0.25, "1/2" 0.5, "1" 1, "2" 2, "4" 4, "8" 8, "16" 16, "32" 32, "64" 64) scale 0 textcolor "black"
set xlabel "ferry's speed-up (left of 1: ferry is slower)"
set yrange [words(workloads) + 0.6:0.4]
set ytics () scale 0 textcolor "black"
do for [k=1:words(workloads)] { set ytics add (word(workloads, k) k) }
set grid xtics ytics linetype 1 linecolor "#e4e4e4"
set border linecolor "#999999"
set arrow from 1, graph 0 to 1, graph 1 nohead linecolor "black" back
set key below vertical maxrows 2 Left reverse samplen 1
set bmargin 7
set pointsize 1.3
shown(speed_up) = speed_up < 0.0625 ? 0.0625 : speed_up > 128 ? 128 : speed_up

set title "On the GPU"
plot "points" using (shown($4)):(place("GPU", "CUDA", -0.15)) title "CUDA, kernel" pointtype 7 linecolor "#0072b2", \
  "" using (shown($5)):(place("GPU", "CUDA", -0.15)) title "CUDA, end to end" pointtype 6 linewidth 2 linecolor "#0072b2", \
  "" using (shown($4)):(place("GPU", "Numba", 0.15)) title "Numba, kernel" pointtype 9 linecolor "#e69f00", \
  "" using (shown($4)):(place("GPU", "CuPy", 0.15)) title "CuPy, kernel" pointtype 13 linecolor "#009e73"

set title "On the CPU"
plot "points" using (shown($4)):(place("One core", "g++ or Clang", -0.15)) title "g++ or Clang, one core" pointtype 7 linecolor "#0072b2", \
  "" using (shown($4)):(place("One core", "hand-written SIMD", 0)) title "hand-written SIMD, one core" pointtype 9 linecolor "#e69f00", \
  "" using (shown($4)):(strcol(1) eq "All cores" ? place("All cores", "OpenMP", 0.15) : NaN) title "OpenMP, all cores" pointtype 13 linecolor "#009e73"
unset multiplot
