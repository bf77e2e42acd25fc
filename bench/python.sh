# shellcheck shell=bash
# The Python module against Numba's and CuPy's ufuncs, and what a short call and the import cost beside NumPy's.
export END_TO_END=1 PYTHONDONTWRITEBYTECODE=1
PYTHONPATH=$(dirname "$(command -v ferry)")/../lib/python${PYTHONPATH:+:$PYTHONPATH}
export PYTHONPATH
has_modules() { python3 -c "import $1" 2>/dev/null; }

if has_modules ferry; then
  # time_short SETUP CALL, and time_import MODULES, print lines for `compare`.
  time_short() {
    python3 -c "import timeit, numpy; x = numpy.linspace(0, 1, 10); $1
print('1000-short-calls', min(timeit.repeat('$2', number=1000, repeat=50, globals=globals())), $2.sum())"
  }
  time_import() { python3 -c "import time; t = time.perf_counter(); import $1; print('import', time.perf_counter() - t, 1)"; }
  time_short "import ferry; f = ferry.load_string('double f(double x, double y) { return x + y; }').f" 'f(x, x)' >ours
  time_short 'f = numpy.add' 'f(x, x)' >theirs
  for _ in 1 2 3; do time_import ferry >>ours && time_import numpy >>theirs; done
  compare "Python's overheads" "NumPy" ours theirs

  declare -A titles=([cpu]="on the CPU" [host]="on the GPU, with NumPy's arrays" [card]="on the GPU, with CuPy's arrays")
  for place in cpu host card; do
    peers=(Numba)
    if [ $place != cpu ]; then
      if ! has_gpu || ! has_modules cupy; then continue; fi
      peers+=(CuPy)
    fi
    python3 "$bench/from_python.py" $place ferry >ours
    for peer in "${peers[@]}"; do
      has_modules "${peer,,}" || { echo "$peer is not installed for $(command -v python3)"; continue; }
      python3 "$bench/from_python.py" $place "${peer,,}" >theirs
      compare "Python ${titles[$place]}" "$peer" ours theirs
    done
  done
else
  echo "$(command -v python3) cannot import ferry: it needs NumPy, and must be the version that ferry was built for"
fi
