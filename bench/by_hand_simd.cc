// The compute-bound workloads with one item to a lane, written by hand in Clang's vector types over glibc's
// vector mathematics. Each runs with one, two and four registers of items at a time, and the best counts.
#include <array>
#include <cstdint>

#include "harness.hpp"
#include "path_tracer.hpp"
#include "workloads.hpp"

#if defined(__AVX512F__)
#define LIBMVEC(signature) __asm__("_ZGVeN8" signature)
constexpr int register_lanes = 8;
#elif defined(__AVX2__)
#define LIBMVEC(signature) __asm__("_ZGVdN4" signature)
constexpr int register_lanes = 4;
#else
#define LIBMVEC(signature) __asm__("_ZGVbN2" signature)
constexpr int register_lanes = 2;
#endif

using Register = double __attribute__((ext_vector_type(register_lanes)));
Register vector_cos(Register) LIBMVEC("v_cos");
Register vector_erfc(Register) LIBMVEC("v_erfc");
Register vector_exp(Register) LIBMVEC("v_exp");
Register vector_log(Register) LIBMVEC("v_log");
Register vector_sin(Register) LIBMVEC("v_sin");

namespace bench {
namespace {

template <int Registers>
struct Group {
  static constexpr int lanes = Registers * register_lanes;
  using Real = double __attribute__((ext_vector_type(lanes)));
  using Word = std::uint64_t __attribute__((ext_vector_type(lanes)));
  using Mask = bool __attribute__((ext_vector_type(lanes)));

  static Real apply(Register (*function)(Register), Real x) {
    Register parts[Registers];
    std::memcpy(parts, &x, sizeof x);
    for (Register& part : parts) part = function(part);
    std::memcpy(&x, parts, sizeof x);
    return x;
  }
  static Real exp(Real x) { return apply(vector_exp, x); }
  static Real log(Real x) { return apply(vector_log, x); }
  static Real sin(Real x) { return apply(vector_sin, x); }
  static Real cos(Real x) { return apply(vector_cos, x); }
  static Real sqrt(Real x) { return __builtin_elementwise_sqrt(x); }
  static Real abs(Real x) { return __builtin_elementwise_abs(x); }
  static Real max(Real a, Real b) { return a > b ? a : b; }
  static Real min(Real a, Real b) { return a < b ? a : b; }
  static Real real(Word x) { return __builtin_convertvector(x, Real); }
  static Mask mask(auto comparison) { return __builtin_convertvector(comparison, Mask); }
  static bool any(Mask mask) { return __builtin_reduce_or(mask); }

  template <class Lanes = Real>
  static Lanes each(auto of_lane) {
    Lanes values;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) values[lane] = of_lane(lane);
    return values;
  }
  template <class Record>
  static Real field(const Record* records, double Record::* member) {
    return each([&](int lane) { return records[lane].*member; });
  }
  static Word indices(std::size_t first) {
    return first + each<Word>([](int lane) { return lane; });
  }

  static Real uniform(Word& state) {
    Word bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (real((bits ^ bits >> 31) >> 12) + 0.5) * 0x1p-52;
  }

  struct Contracts {
    explicit Contracts(const Contract* book)
        : spot(field(book, &Contract::spot)),
          strike(field(book, &Contract::strike)),
          rate(field(book, &Contract::rate)),
          volatility(field(book, &Contract::volatility)),
          years(field(book, &Contract::years)) {}
    Real spot, strike, rate, volatility, years;
  };

  static Real european_calls(const Contract* book) {
    const Contracts c(book);
    const auto normal_cdf = [](Real z) { return 0.5 * apply(vector_erfc, -M_SQRT1_2 * z); };
    const Real deviation = c.volatility * sqrt(c.years);
    const Real upper = (log(c.spot / c.strike) + c.rate * c.years) / deviation + 0.5 * deviation;
    return c.spot * normal_cdf(upper) - c.strike * exp(-c.rate * c.years) * normal_cdf(upper - deviation);
  }

  static Real american_puts(const Contract* book) {
    constexpr int depth = 256;
    const Contracts c(book);
    const Real jump = c.volatility * sqrt(c.years / depth);
    const Real rise = exp(jump);
    const Real growth = exp(c.rate * c.years / depth);
    const Real chance = (growth * rise - 1) / (rise * rise - 1);
    const Real if_up = chance / growth;
    const Real if_down = (1 - chance) / growth;
    Real worth[depth + 2] = {};
    Real bottom = c.spot * exp(-depth * jump);
    for (int level = depth; level >= 0; --level, bottom *= rise) {
      Real price = bottom;
      for (int node = 0; node <= level; ++node, price *= rise * rise) {
        worth[node] = max(if_up * worth[node + 1] + if_down * worth[node], c.strike - price);
      }
    }
    return worth[0];
  }

  static Real escape_counts(std::size_t first) {
    const Real across = -2 + 2.6 / 1024 * real(indices(first) % 1024);
    const Real up = real(indices(first) / 1024 % 64) / 64;
    Real x = 0, y = 0, count = 0;
    Mask live = true;
    for (int step = 0; step < 500 && any(live &= mask(x * x + y * y < 4)); ++step) {
      const Real next_x = x * x - y * y + across;
      y = 2 * x * y + up;
      x = next_x;
      count = live ? count + 1 : count;
    }
    return count;
  }

  static Real slices(auto f, std::size_t first) {
    constexpr int points = 256;
    constexpr double width = 10.0 / points / (1 << 20);
    const Real start = real(indices(first)) * points + 0.5;
    Real total = 0;
    for (int k = 0; k < points; ++k) total += f(width * (start + static_cast<double>(k)));
    return width * total;
  }

  struct Vectors {
    Real x, y, z;

    static Vectors all(Vector v) { return {Real(v.x), Real(v.y), Real(v.z)}; }
    static Vectors from(auto of_lane) {
      return {each([&](int lane) { return of_lane(lane).x; }),
              each([&](int lane) { return of_lane(lane).y; }),
              each([&](int lane) { return of_lane(lane).z; })};
    }
    Vectors operator+(const Vectors& b) const { return {x + b.x, y + b.y, z + b.z}; }
    Vectors operator-(const Vectors& b) const { return {x - b.x, y - b.y, z - b.z}; }
    Vectors operator*(Real k) const { return {k * x, k * y, k * z}; }
    Real dot(const Vectors& b) const { return x * b.x + y * b.y + z * b.z; }
    Vectors unit() const { return *this * (1 / sqrt(dot(*this))); }
    Vectors where(Mask chosen, const Vectors& other) const {
      return {chosen ? x : other.x, chosen ? y : other.y, chosen ? z : other.z};
    }
  };

  static std::array<Star, lanes> next_stars(const std::vector<Star>& stars, std::size_t first) {
    const Vectors self = Vectors::from([&](int lane) { return stars[first + lane].position; });
    Vectors total{};
    for (const Star& other : stars) {
      const Vectors gap = Vectors::all(other.position) - self;
      const Real square = gap.dot(gap) + softening;
      total = total + gap * (other.mass / (square * sqrt(square)));
    }
    std::array<Star, lanes> next;
    for (int lane = 0; lane < lanes; ++lane) {
      next[lane] = advance(stars[first + lane], {total.x[lane], total.y[lane], total.z[lane]});
    }
    return next;
  }

  static Real asian_payoffs(const Contract& c, std::size_t first) {
    const double drift = (c.rate - 0.5 * c.volatility * c.volatility) * c.years / fixings;
    const double shock = c.volatility * std::sqrt(c.years / fixings);
    Word state = indices(first);
    Real price = c.spot, total = 0;
    for (int fixing = 0; fixing < fixings; ++fixing) {
      const Real radius = sqrt(-2 * log(uniform(state)));
      price *= exp(drift + shock * radius * cos(2 * M_PI * uniform(state)));
      total += price;
    }
    return max(total / static_cast<double>(fixings) - c.strike, 0);
  }

  /// Lanes that have converged take further steps, which do them no harm.
  static Real eccentric_anomalies(const Orbit* orbits) {
    const Real mean = field(orbits, &Orbit::mean_anomaly);
    const Real eccentricity = field(orbits, &Orbit::eccentricity);
    Real anomaly = M_PI;
    for (Real step = 1; any(mask(abs(step) > 1e-12)); anomaly -= step) {
      step = (anomaly - eccentricity * sin(anomaly) - mean) / (1 - eccentricity * cos(anomaly));
    }
    return anomaly;
  }

  /// `rate` is the reciprocal of `direction`.
  static Real distances(const TaggedShape& shape, const Vectors& origin, const Vectors& direction,
                        const Vectors& rate) {
    const Vectors place = Vectors::all(shape.place);
    if (shape.kind == TaggedShape::plane) {
      const Real slope = place.dot(direction);
      return slope < 0 ? (shape.size - place.dot(origin)) / slope : Real(missed);
    }
    const Vectors gap = place - origin;
    if (shape.kind == TaggedShape::sphere) {
      const Real along = gap.dot(direction);
      const Real square = along * along - gap.dot(gap) + shape.size * shape.size;
      if (!any(mask(square >= 0))) return missed;
      return square < 0 ? Real(missed) : along - sqrt(square);
    }
    const Vectors middle{gap.x * rate.x, gap.y * rate.y, gap.z * rate.z};
    const Vectors span = Vectors{abs(rate.x), abs(rate.y), abs(rate.z)} * Real(shape.size);
    const Vectors in = middle - span;
    const Vectors out = middle + span;
    const Real entry = max(in.x, max(in.y, in.z));
    return entry < min(out.x, min(out.y, out.z)) ? entry : Real(missed);
  }

  static Real brightness(const std::vector<TaggedShape>& scene, std::size_t first, std::size_t side) {
    Word state = indices(first);
    const Real column = real(indices(first % side));  // a row is a whole number of groups
    const std::size_t row = first / side;
    Real light = 0;
    for (int sample = 0; sample < samples; ++sample) {
      const Real x = (column + uniform(state)) / static_cast<double>(side);
      const Real y = (static_cast<double>(row) + uniform(state)) / static_cast<double>(side);
      Vectors origin = Vectors::all({0, 1.5, -2});
      Vectors direction = Vectors{x - 0.5, 0.2 - y, Real(1)}.unit();
      Real weight = 1;
      Mask live = true;
      for (int bounce = 0; bounce < bounces && any(live); ++bounce) {
        const Vectors rate{1 / direction.x, 1 / direction.y, 1 / direction.z};
        Real reach = missed;
        Word hit = 0;
        for (std::size_t k = 0; k < scene.size(); ++k) {
          const Real distance = distances(scene[k], origin, direction, rate);
          const Mask nearer = mask(distance > nearest_hit) & mask(distance < reach);
          reach = nearer ? distance : reach;
          hit = nearer ? Word(k) : hit;
        }
        light = live & mask(reach == missed) ? light + weight * (1 + direction.y) : light;
        live &= mask(reach != missed);
        origin = origin + direction * reach;

        const Word kind = each<Word>([&](int lane) { return scene[hit[lane]].kind; });
        const Vectors place = Vectors::from([&](int lane) { return scene[hit[lane]].place; });
        const Vectors gap = origin - place;
        const Vectors face = gap * ((1 + 1e-9) / each([&](int lane) { return scene[hit[lane]].size; }));
        const Vectors on_cube{__builtin_elementwise_trunc(face.x), __builtin_elementwise_trunc(face.y),
                              __builtin_elementwise_trunc(face.z)};
        const Vectors normal = gap.unit().where(mask(kind == Word(TaggedShape::sphere)),
                                                place.where(mask(kind == Word(TaggedShape::plane)), on_cube));
        Word next_state = state;
        const Real height = 2 * uniform(next_state) - 1;
        const Real angle = 2 * M_PI * uniform(next_state);
        state = live ? next_state : state;
        const Real radius = sqrt(1 - height * height);
        direction = (normal + Vectors{radius * cos(angle), radius * sin(angle), height}).unit();
        weight *= each([&](int lane) { return scene[hit[lane]].albedo; });
      }
    }
    return light / static_cast<double>(samples);
  }
};

/// `work(group, first)` gives the results of a group of items. The count is a multiple of every group's size.
template <class Result = double, class Work>
void measure(const char* name, std::size_t count, const Work& work) {
  const auto with = [&](auto group) {
    std::vector<Result> results(count);
    const auto run = [&]() __attribute__((flatten)) {
      for (std::size_t first = 0; first < count; first += group.lanes) {
        const auto values = work(group, first);
        std::memcpy(&results[first], &values, sizeof values);
      }
    };
    const Times times = best_times([&] { return seconds_for(run); }, 0);
    print_row(name, times, results);
  };
  with(Group<1>());
  with(Group<2>());
  with(Group<4>());
}

void black_scholes(const char* name, std::size_t count) {
  const std::vector<Contract> book = tabulate(count, contract);
  measure(name, count, [&](auto group, std::size_t first) { return group.european_calls(&book[first]); });
}

void lattice(const char* name, std::size_t count) {
  const std::vector<Contract> book = tabulate(count, contract);
  measure(name, count, [&](auto group, std::size_t first) { return group.american_puts(&book[first]); });
}

void mandelbrot(const char* name, std::size_t count) {
  measure(name, count, [](auto group, std::size_t first) { return group.escape_counts(first); });
}

void bound(const char* name, std::size_t count) {
  measure(name, count, [](auto group, std::size_t first) {
    return group.slices([&](auto x) { return x * x * x / (group.exp(x / 10) - 1); }, first);
  });
}

void virtual_tree(const char* name, std::size_t count) {
  const FlatFormula flat;
  measure(name, count, [&](auto group, std::size_t first) { return group.slices(flat, first); });
}

void n_body(const char* name, std::size_t count) {
  const std::vector<Star> stars = tabulate(count, star);
  measure<Star>(name, count, [&](auto group, std::size_t first) { return group.next_stars(stars, first); });
}

void monte_carlo(const char* name, std::size_t count) {
  measure(name, count, [](auto group, std::size_t first) { return group.asian_payoffs(asian, first); });
}

void path_tracer(const char* name, std::size_t side) {
  const std::vector<TaggedShape> scene = tabulate(shape_count, shape);
  measure(name, side * side,
          [&](auto group, std::size_t first) { return group.brightness(scene, first, side); });
}

void newton(const char* name, std::size_t count) {
  const std::vector<Orbit> orbits = tabulate(count, orbit);
  measure(name, count,
          [&](auto group, std::size_t first) { return group.eccentric_anomalies(&orbits[first]); });
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  using namespace bench;
  run_named({{"black-scholes", black_scholes},
             {"lattice", lattice},
             {"mandelbrot", mandelbrot},
             {"bound", bound},
             {"virtual", virtual_tree},
             {"n-body", n_body},
             {"monte-carlo", monte_carlo},
             {"path-tracer", path_tracer},
             {"newton", newton}},
            count, arguments);
}
