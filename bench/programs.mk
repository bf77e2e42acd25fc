# The benchmark's programs. bench/run builds them in its scratch folder, once for all scripts.
VPATH := $(dir $(MAKEFILE_LIST))
NATIVE := -std=c++20 -O3 -march=native -mprefer-vector-width=512 -fno-math-errno

# Every side is built for this processor, so each fuses multiplications and additions as its compiler does.
ferry-%: %.cc
	ferry c++ -std=c++20 -O2 -march=native $< -o $@
openmp.o: openmp.cc
	g++ -O2 -fopenmp -c $< -o $@
gcc-loops.o: loops.cc
	g++ $(NATIVE) -DOPENMP -c $< -o $@
fast-math-loops.o: loops.cc
	g++ $(NATIVE) -DOPENMP -ffast-math -fopenmp-simd -c $< -o $@
clang-loops.o: loops.cc
	clang++-22 $(NATIVE) -DOPENMP -fveclib=libmvec -fPIE -c $< -o $@
gcc-loops fast-math-loops clang-loops: %: %.o openmp.o
	g++ -fopenmp $^ -o $@
simd-loops: by_hand_simd.cc
	clang++-22 $(NATIVE) -ffp-contract=fast -Wno-psabi $< -lmvec -o $@
cuda-loops: by_hand.cu
	nvcc -O3 -arch=native -std=c++17 --extended-lambda $< -o $@
nvrtc-first_launch: first_launch.cu
	nvcc -O2 -std=c++17 $< -ldl -Xlinker -rpath=$(dir $(realpath $(shell command -v nvcc)))../lib64 -o $@
plain-algorithms: algorithms.cc
	g++ $(NATIVE) -DPLAIN $< -o $@
tbb-algorithms: algorithms.cc
	g++ $(NATIVE) -DTBB $< -ltbb -o $@
cub-algorithms: algorithms.cu
	nvcc -O3 -arch=$(CUDA_ARCH) -std=c++17 -DCCCL_IGNORE_DEPRECATED_API $< -o $@

# The other sides of the programs that are written over backend.hpp.
CUDA_ARCH ?= native
arrays-%: %.cc
	ferry c++ -std=c++20 -O2 -march=native -DARRAYS $< -o $@
openmp-steps openmp-scene_tree: openmp-%: %.cc
	g++ $(NATIVE) -fopenmp $< -o $@
cuda-steps cuda-pointers cuda-residency: cuda-%: %.cc
	nvcc -O3 -arch=$(CUDA_ARCH) -std=c++20 --extended-lambda -x cu $< -o $@
clang-library_calls: library_calls.cc
	clang++-22 -std=c++20 -O2 -march=native -DWITHOUT_FERRY $< -o $@
