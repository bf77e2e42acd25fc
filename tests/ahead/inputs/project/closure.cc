#include <cstdio>
#include <ferry/for_each.hpp>

int main() {
  int squares[4];
  ferry::for_each(4, [&](std::size_t i) { squares[i] = i * i; });
  std::printf("%d\n", squares[3]);
}
