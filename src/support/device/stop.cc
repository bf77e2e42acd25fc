#include "support/primitives.hpp"
