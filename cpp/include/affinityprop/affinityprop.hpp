#pragma once

#include "affinityprop/extraction.hpp"
#include "affinityprop/local_search.hpp"
#include "affinityprop/problem.hpp"
#include "affinityprop/propagate.hpp"
#include "affinityprop/quantile.hpp"
#include "affinityprop/similarity.hpp"
