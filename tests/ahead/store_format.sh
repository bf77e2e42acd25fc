#!/bin/bash
# store_format.sh N: keeps objects of format N, as the ferry on the PATH builds them, for format_test.cc.
set -euo pipefail
cd "$(dirname "$0")/inputs"
mkdir -p stored
for device in emulated gpu; do
  ferry build stored.c --fn triple --device $device -o "stored/format$1-$device.o" --header /dev/null
  gzip -9nf "stored/format$1-$device.o"
done
