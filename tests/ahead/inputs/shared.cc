#include <ferry/ferry.hpp>
#include <iostream>
#include <memory>
#include <vector>

int main() {
  const auto factor = std::make_shared<int>(3);
  std::vector<int> products(8);
  ferry::for_each(products.size(), [&](std::size_t i) {
    const std::shared_ptr<int> copy = factor;
    products[i] = *copy * static_cast<int>(i);
  });
  std::cout << products[7] << ' ' << factor.use_count() << '\n';
}
