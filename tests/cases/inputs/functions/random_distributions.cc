#include <algorithm>
#include <random>
#include <vector>

template <class Engine, class... Distributions>
double sample(Engine& engine, Distributions... distributions) {
  double total = 0;
  for (int i = 0; i < 10; ++i) ((total += distributions(engine)), ...);
  return total;
}

double f(double x) {
  const unsigned seed = 1000 * x;
  std::seed_seq sequence{seed, 7U};
  std::mt19937 twister(sequence);
  std::default_random_engine simple(seed);
  std::vector<double> weights{1, 2, 3, x};
  std::shuffle(weights.begin(), weights.end(), twister);
  const double first = sample(simple, std::uniform_real_distribution<>(0, x), std::uniform_int_distribution<>(1, 6),
                              std::uniform_real_distribution<long double>());
  return first + sample(twister, std::normal_distribution<>(), std::gamma_distribution<>(x),
                        std::poisson_distribution<>(10 * x), std::binomial_distribution<>(40, x / 5),
                        std::exponential_distribution<>(x), std::bernoulli_distribution(0.3),
                        std::discrete_distribution<>(weights.begin(), weights.end()));
}
