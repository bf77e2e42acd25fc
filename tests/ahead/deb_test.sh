#!/bin/bash
# Makes the .deb, unpacks it elsewhere, and uses each part of it.
. "$(dirname "$0")/common.sh"

quiet cpack --config "$build/CPackConfig.cmake" -B package
for needed in clang-22 libclang-cpp22 libllvm22 libluajit libomp-22-dev libfmt; do
  dpkg-deb --field package/ferry_*.deb Depends | grep -q "$needed" || { echo "Depends lacks $needed"; exit 1; }
done
dpkg-deb --extract package/ferry_*.deb root
usr=$work/root/usr
mapfile -t libraries < <(find root -name "*.so*")
if readelf -d "$usr"/bin/ferry "${libraries[@]}" | grep -F "$build"; then exit 1; fi

expect 4.49 first_price "$usr/bin/ferry"
run_project -DCMAKE_PREFIX_PATH="$usr"

cp -r "$source/examples/drop_in/inputs" ring
PATH=$usr/bin:$PATH PKG_CONFIG_PATH=$usr/lib/pkgconfig quiet make -C ring ring ring_ferry
expect "$(ring/ring)" env FERRY_DEVICE=cpu ring/ring_ferry

# LuaJIT's own search path, moved to where the package was unpacked.
expect 55 env -u LUA_CPATH luajit -e "package.cpath = package.cpath:gsub(';/', ';$work/root/')
  print(require('ferry').sum(10, function(i) return i end))"
